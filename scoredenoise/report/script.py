"""The page's script. It draws the charts, and drives the one camera of each pair of 3D views.

plotly gives each view its own camera and its own mouse, and tells of a change late or never, so those are off.
"""

SCRIPT = """
const vector = ({x, y, z}) => [x, y, z], point = ([x, y, z]) => ({x, y, z});
const plus = (a, b, factor = 1) => a.map((value, i) => value + factor * b[i]);
const times = (a, factor) => a.map(value => value * factor);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [0, 1, 2].map(i => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const unit = a => times(a, 1 / Math.hypot(...a));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const narrow = matchMedia("(max-width: 700px)");

async function draw(chart) {
  const {data, layout} = JSON.parse(chart.querySelector("script").textContent), solid = "scene" in layout;
  const buttons = solid ? [] : ["zoom2d", "pan2d", "resetScale2d"];
  const config = {responsive: true, displaylogo: false, scrollZoom: false, modeBarButtons: [[...buttons, "toImage"]]};
  await Plotly.newPlot(chart, data, layout, config);
  if (solid) {
    narrow.addEventListener("change", () => arrange(chart));
    await arrange(chart);
    steer(chart, layout.meta);
  }
  chart.dataset.drawn = "yes";
}

function arrange(chart) {
  const domains = narrow.matches ? [{x: [0, 1], y: [0.5, 1]}, {x: [0, 1], y: [0, 0.5]}]
                                 : [{x: [0, 0.5], y: [0, 1]}, {x: [0.5, 1], y: [0, 1]}];
  const annotations = ["Before", "After"].map((text, i) => ({
    text, x: domains[i].x[0], y: domains[i].y[1], xref: "paper", yref: "paper", xanchor: "left", yanchor: "top",
    showarrow: false, bgcolor: "white", font: {size: 15}}));
  return Plotly.relayout(chart, {"scene.domain": domains[0], "scene2.domain": domains[1], annotations});
}

function steer(chart, cameras) {
  let target, offset, up;
  const pointers = new Map(), right = () => unit(cross(up, offset));

  function open(camera) {
    [target, up] = [vector(camera.center), vector(camera.up)];
    offset = plus(vector(camera.eye), target, -1);
  }
  function show() {
    const camera = () => ({eye: point(plus(target, offset)), center: point(target), up: point(up)});
    Plotly.relayout(chart, {"scene.camera": camera(), "scene2.camera": camera()});
  }
  function turn(dx, dy) {
    const tilt = clamp(Math.acos(clamp(dot(unit(offset), up), -1, 1)) - dy / 150, 0.02, Math.PI - 0.02);
    const level = plus(times(cross(right(), up), Math.cos(dx / 150)), right(), -Math.sin(dx / 150));
    offset = times(plus(times(level, Math.sin(tilt)), up, Math.cos(tilt)), Math.hypot(...offset));
  }
  function pan(dx, dy) {
    const height = chart.clientHeight / (narrow.matches ? 2 : 1);
    const pixel = 2 * Math.tan(Math.PI / 8) * Math.hypot(...offset) / height;
    target = plus(plus(target, right(), -dx * pixel), cross(unit(offset), right()), dy * pixel);
  }
  function zoom(factor) {
    offset = times(unit(offset), clamp(Math.hypot(...offset) * factor, 0.02, 50));
  }

  chart.addEventListener("pointerdown", event => {
    if (event.target.closest(".modebar")) return;
    chart.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  chart.addEventListener("lostpointercapture", event => pointers.delete(event.pointerId));
  chart.addEventListener("pointermove", event => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    const other = [...pointers.values()].find(pointer => pointer !== event);
    if (other) {
      const gap = pointer => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
      zoom(gap(last) / gap(event));
      pan(dx / 2, dy / 2);
    } else (event.shiftKey || event.buttons > 1 ? pan : turn)(dx, dy);
    show();
  });
  chart.addEventListener("wheel", event => {
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY * (event.deltaMode ? 30 : 1), -300, 300) / 600));
    show();
  }, {passive: false});
  chart.addEventListener("contextmenu", event => event.preventDefault());

  const bar = Object.assign(document.createElement("div"), {className: "cameras"});
  for (const [name, camera] of Object.entries(cameras)) {
    const onclick = () => { open(camera); show(); };
    bar.append(Object.assign(document.createElement("button"), {textContent: name, onclick}));
  }
  chart.parentElement.after(bar);
  open(Object.values(cameras)[0]);
}

document.querySelectorAll(".chart").forEach(draw);
"""
