// Hovering, picking and clicking.

/** The tooltip for a place in a panel: where it is, and the named heat maps and lines there. */
function readout({ x, y, layers }, px, py) {
  const where = (axis, value) => {
    const name = axis.names?.[value];
    if (!axis.label) return name;
    return `${axis.label} ${format(value)}${name === undefined ? "" : `: ${name}`}`.trim();
  };
  const places = new Set();
  const values = [];
  for (const { mark, fields } of layers.filter((layer) => layer.mark.name)) {
    if (mark.kind === "Heat") {
      const [i, j] = [x.index(px, fields.values.shape[0]), y.index(py, fields.values.shape[1])];
      if (i >= fields.values.shape[0] || j >= fields.values.shape[1]) continue;
      if (x.label) places.add(where(x, x.count ? i : x.value(px)));
      if (y.label || y.names) places.add(where(y, y.count ? j : y.value(py)));
      values.push(`${mark.name} = ${format(fields.values.cell(i, j))}`);
    } else if (mark.kind === "Line" && x.label && fields.y.shape.length === 1) {
      const gap = (j) => Math.abs(x.pixel(fields.x.at(j)) - px);
      const distance = (j) => (Number.isNaN(gap(j)) ? Infinity : gap(j));
      let nearest = 0;
      for (let j = 0; j < fields.y.shape[0]; j++) if (distance(j) < distance(nearest)) nearest = j;
      if (!(distance(nearest) < (x.count ? (x.pixel(1) - x.pixel(0)) / 2 + 1 : 30))) continue;
      places.add(where(x, fields.x.at(nearest)));
      values.push(`${mark.name} = ${format(fields.y.at(nearest))}`);
    }
  }
  return [...places, ...values].join("\n");
}

function watchPointer(svg, tooltip, state, { move, click, showPins }) {
  let dragged = null;

  function point(event) {
    const box = svg.getBoundingClientRect();
    const zoom = state.scene.width / box.width;
    const [left, top] = [event.clientX - box.left, event.clientY - box.top];
    const [px, py] = [left * zoom, top * zoom];
    const under = state.frames.filter(({ x, y }) => x.holds(px) && y.holds(py));
    const pressed = event.type === "pointerdown";
    const moves = {};
    const pick = (name, position, held) => {
      const followsPointer = state.scene.cursors.find((c) => c.name === name).on_hover;
      if (followsPointer && pressed) {
        // A click pins such a cursor, and a second click in the same place lets it go.
        const letsGo = state.pinned.has(name) && position === state.positions[name];
        state.pinned[letsGo ? "delete" : "add"](name);
        showPins();
      }
      if (held || (followsPointer && !state.pinned.has(name))) moves[name] = position;
    };

    if (pressed) dragged = under.find(({ x, y }) => x.cursor || y.cursor);
    if (!event.buttons) dragged = null;
    for (const { x, y } of dragged ? [dragged] : under) {
      if (x.cursor) pick(x.cursor, x.index(px, x.count), dragged);
      if (y.cursor) pick(y.cursor, y.index(py, y.count), dragged);
    }

    let text = under.map((frame) => readout(frame, px, py)).find(Boolean) ?? "";
    const layer = event.target.parentNode?.layer;
    if (layer) {
      const { mark, fields } = layer;
      const i = Number(event.target.dataset.item);
      const value = mark.scale && `${mark.name} = ${format(fields.values.at(i))}`;
      text = [mark.hover && format(fields.hover.at(i)), value].filter(Boolean).join("\n") || text;
      if (mark.picks) pick(mark.picks, i, pressed);
    }

    const clickable = state.frames.filter(({ panel }) => panel.on_click);
    const clicked = clickable.find((frame) => under.includes(frame));
    if (pressed && clicked && !layer?.mark.picks) {
      const [x, y] = [clicked.x.value(px), clicked.y.value(py)];
      click({ panel: clickable.indexOf(clicked), x, y });
    }

    const active = clicked || under.some(({ x, y }) => x.cursor || y.cursor);
    svg.style.cursor = layer?.mark.picks ? "pointer" : active ? "crosshair" : "";
    tooltip.textContent = text;
    // The tooltip opens towards the middle, so it never leaves the picture.
    const shift = (far) => (far ? "calc(-100% - 12px)" : "12px");
    const [dx, dy] = [shift(left > box.width / 2), shift(top > box.height / 2)];
    tooltip.style.transform = `translate(${left}px, ${top}px) translate(${dx}, ${dy})`;
    move(moves);
  }

  svg.addEventListener("pointerdown", (event) => event.button === 0 && point(event));
  svg.addEventListener("pointermove", point);
  svg.addEventListener("pointerleave", () => (tooltip.textContent = ""));
}
