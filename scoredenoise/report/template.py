"""The fixed parts of the report's page."""

from string import Template

# The policy keeps the page off the network, whatever is in it.
PAGE = Template("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none';
  script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:">
<title>$title: denoising report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 1180px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.6em; overflow-wrap: anywhere; }
h2 { font-size: 1.2em; margin: 1.8em 0 0.2em; border-top: 1px solid #ddd; padding-top: 0.8em; }
h3 { font-size: 1em; margin: 1em 0 0; }
p, .facts { color: #555; }
dl { display: flex; flex-wrap: wrap; gap: 0.6em; margin: 0.8em 0; }
dd { margin: 0; overflow-wrap: anywhere; }
.figures div { flex: 1 1 9em; background: #f3f6fa; border-radius: 6px; padding: 0.6em 0.9em; }
.figures dd { font-size: 1.4em; font-weight: 600; }
.facts { gap: 0.1em 1.8em; }
.facts div { display: flex; gap: 0.4em; }
.facts dt { font-weight: 600; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 1em; }
</style>
</head>
<body>
<h1>$title</h1>
$body
<script>$plotly</script>
<script>
async function draw(chart) {
  const figure = JSON.parse(chart.querySelector("script").textContent);
  const buttons = figure.layout.scene ? ["orbitRotation", "pan3d", "resetCameraLastSave3d"]
                                      : ["zoom2d", "pan2d", "resetScale2d"];
  const config = {responsive: true, displaylogo: false, modeBarButtons: [[...buttons, "toImage"]]};
  await Plotly.newPlot(chart, figure.data, figure.layout, config);
  if (figure.layout.scene) turnTogether(chart);
  chart.dataset.drawn = "yes";
}

function turnTogether(chart) {
  let following = false;
  chart.on("plotly_relayout", async change => {
    const turned = ["scene", "scene2"].find(scene => change[scene + ".camera"]);
    if (!turned || following) return;
    following = true;
    const camera = change[turned + ".camera"];
    await Plotly.relayout(chart, {"scene.camera": camera, "scene2.camera": camera});
    following = false;
  });
}

document.querySelectorAll(".chart").forEach(draw);
</script>
</body>
</html>
""")
