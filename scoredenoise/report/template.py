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
.figures div { display: grid; align-content: space-between; flex: 1 1 8em; }
.figures div { background: #f3f6fa; border-radius: 6px; padding: 0.6em 0.9em; }
.figures dd { font-size: 1.4em; font-weight: 600; }
.facts { gap: 0.1em 1.8em; }
.facts div { display: flex; gap: 0.4em; }
.facts dt { font-weight: 600; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); gap: 1em; }
.pair > div { min-width: 0; }
.warning { color: #7a1010; background: #fdecec; border-radius: 6px; padding: 0.6em 0.9em; font-weight: 600; }
.key { border-left: 1.1em solid; padding-left: 0.5em; margin: 0.3em 0; }
.table { overflow-x: auto; margin: 0.6em 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25em 0.6em; text-align: right; white-space: nowrap; border-bottom: 1px solid #e6e6e6; }
th:first-child, td:first-child { text-align: left; }
.chart { position: absolute; inset: 0; }
.flat { position: relative; width: 100%; min-height: 250px; max-height: 640px; }
.views { position: relative; aspect-ratio: 8 / 3; outline: 1px solid #999; touch-action: pan-y; user-select: none; }
.cameras { display: flex; gap: 0.5em; margin-top: 0.4em; }
.views::after { content: ""; position: absolute; inset: 0 50% 0 0; outline: 1px solid #999; pointer-events: none; }
@media (max-width: 700px) { .views { aspect-ratio: 2 / 3; } .views::after { inset: 0 0 50% 0; } }
</style>
</head>
<body>
<h1>$title</h1>
$body
<script>$plotly</script>
<script>{$script}</script>
</body>
</html>
""")
