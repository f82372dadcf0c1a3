// Builds the widget's elements and keeps them in step with the scene and the cursors.

/** What the element for one mark must be. It is made again only if this changes. */
function blueprint(mark, panel, scene) {
  const { left: x, top: y, width, height } = panel;
  const isTarget = mark.hover || mark.picks || (mark.values && mark.name && mark.kind !== "Line");
  const classes = [
    mark.kind.toLowerCase(),
    isTarget && "target",
    mark.mono && "mono",
    mark.upright && "upright",
  ];
  const attributes = {
    class: classes
      .filter(Boolean)
      .map((name) => `rnn-${name}`)
      .join(" "),
    "data-name": mark.name,
  };
  if (mark.kind === "Heat") {
    const across = (pixels) => `${(100 * pixels) / scene.width}%`;
    const down = (pixels) => `${(100 * pixels) / scene.height}%`;
    const style = `left:${across(x)};top:${down(y)};width:${across(width)};height:${down(height)}`;
    return ["canvas", { ...attributes, style }];
  }
  // An inner <svg> clips what it holds.
  const clips = (panel.x || panel.y) && (mark.kind === "Line" || mark.kind === "Boxes");
  const box = { x, y, width, height, viewBox: [x, y, width, height], role: "none" };
  return clips ? ["svg", { ...attributes, ...box }] : ["g", attributes];
}

/** Lay out a scene's elements. Most redraws move few of them, so the old ones are used again. */
function buildFrames(scene, svg, heatMaps) {
  const spare = {};
  for (const old of [...svg.children, ...heatMaps.children]) (spare[old.key] ??= []).push(old);
  const used = [];
  function element(tag, attributes) {
    const key = JSON.stringify([tag, attributes]);
    const make = () => setAll(tag === "canvas" ? htmlElement(tag) : svgElement(tag), attributes);
    used.push(spare[key]?.shift() ?? Object.assign(make(), { key }));
    return used.at(-1);
  }
  const frames = scene.panels.map((panel) => {
    const { left: x, top: y, width, height, name } = panel;
    if (name) element("rect", { x, y, width, height, "data-panel": name });
    const layers = panel.marks.map((mark) => {
      const follows = [mark.upto, ...Object.values(mark).flatMap((field) => field?.by)];
      const layer = { mark, follows, element: element(...blueprint(mark, panel, scene)) };
      return (layer.element.layer = layer);
    });
    return { panel, layers };
  });
  for (const unused of Object.values(spare).flat()) unused.remove();
  for (const parent of [svg, heatMaps]) {
    let next = parent.firstChild;
    for (const child of used.filter((e) => (e.localName === "canvas") === (parent === heatMaps))) {
      if (child === next) next = next.nextSibling;
      else parent.insertBefore(child, next);
    }
  }
  return frames;
}

/** Repaint the marks whose cursors have moved or whose page has turned. */
function paint(state) {
  for (const frame of state.frames) {
    frame.x = ruler(frame.panel, "x", state.positions);
    frame.y = ruler(frame.panel, "y", state.positions);
    for (const layer of frame.layers) {
      const { mark, element, follows } = layer;
      const zoom = mark.kind === "Text" && state.zoom;
      const key = String([
        frame.x.first,
        frame.y.first,
        zoom,
        follows.map((c) => state.positions[c]),
      ]);
      if (key === layer.key) continue;
      const views = Object.entries(mark).map(([name, field]) => [name, view(field, state)]);
      Object.assign(layer, { key, fields: Object.fromEntries(views) });
      PAINTERS[mark.kind](element, mark, layer.fields, frame, state);
    }
  }
}

function render({ model, el }) {
  const part = (className, more) => htmlElement("div", { className, ...more });
  const [error, caption] = [part("rnn-error", { role: "alert" }), part("rnn-caption")];
  const [bar, heatMaps, tooltip] = [part("rnn-bar"), part("rnn-heat-maps"), part("rnn-tooltip")];
  const svg = svgElement("svg", { tabindex: 0, role: "group" });
  const picture = htmlElement("div", { className: "rnn-picture" }, heatMaps, svg, tooltip);
  const [notice, scroller] = [part("rnn-notice", { role: "status" }), part("rnn-scroller")];
  scroller.append(picture);
  const root = part("rnn-painter");
  root.append(notice, error, caption, bar, scroller);
  el.append(root);

  const state = { positions: {}, frames: [], pinned: new Set(), zoom: 1 };
  const controls = new Map();
  let moved = model.get("moved");
  let pendingFrame, pendingMessage;
  const saver = keepPictureSaved((message) => {
    tellPython();
    model.send(message);
  });

  function showCursors() {
    for (const { name, start, size } of state.scene.cursors) {
      state.positions[name] = clamp(moved[name] ?? start, 0, size - 1);
      controls.get(name).show();
    }
    paint(state);
  }

  function move(moves) {
    const changes = state.scene.cursors
      .filter(({ name }) => name in moves)
      .map(({ name, size }) => [name, clamp(moves[name], 0, size - 1)])
      .filter(([name, position]) => position !== state.positions[name]);
    if (!changes.length) return;
    saver.changed();
    moved = { ...moved, ...Object.fromEntries(changes) };
    showCursors();
    // Each message makes JupyterLab repaint its kernel status, so Python is told at a pause.
    clearTimeout(pendingMessage);
    pendingMessage = setTimeout(tellPython, 150);
    if (changes.some(([name]) => controls.get(name).cursor().redraws)) tellPython();
  }

  function tellPython() {
    if (!pendingMessage) return;
    pendingMessage = clearTimeout(pendingMessage);
    model.set("moved", moved);
    model.save_changes();
  }

  function showScene() {
    const { description, arrays } = model.get("scene");
    const scene = (state.scene = JSON.parse(description));
    state.buffer = arrays.buffer.slice(arrays.byteOffset, arrays.byteOffset + arrays.byteLength);
    caption.textContent = scene.caption;
    setAll(svg, { viewBox: [0, 0, scene.width, scene.height], "aria-label": scene.caption });
    state.frames = buildFrames(scene, svg, heatMaps);
    // Controls outlive a scene, so a drag or the keyboard's focus survives a redraw.
    for (const [name, control] of controls) {
      if (control.cursor()) continue;
      control.stop();
      control.element.remove();
      controls.delete(name);
    }
    for (const { name } of scene.cursors) {
      if (!controls.has(name)) {
        controls.set(name, cursorControl(name, state, move));
        bar.append(controls.get(name).element);
      }
      controls.get(name).configure();
    }
    showCursors();
    root.dataset.drawings = model.get("drawings");
  }

  const showError = () => (error.textContent = model.get("error") ?? "");
  model.on("change:error", showError);
  model.on("change:moved", () => {
    moved = model.get("moved");
    showCursors();
    saver.changed();
  });
  model.on("change:drawings", () => {
    cancelAnimationFrame(pendingFrame);
    pendingFrame = requestAnimationFrame(showScene);
    saver.changed();
  });
  const takeTurn = () => model.get("turn") && model.send({ kind: "turn", turn: model.get("turn") });
  model.on("change:turn", takeTurn);
  svg.addEventListener("keydown", (event) => pressKey(event, [...controls.values()]));
  for (const gestureEnd of ["change", "click", "keyup", "pointerleave"]) {
    root.addEventListener(gestureEnd, tellPython);
  }
  const showPins = () => controls.forEach((control) => control.show());
  const click = (place) => model.send({ kind: "click", ...place });
  watchPointer(svg, tooltip, state, { move, click, showPins });
  showScene();
  showError();
  takeTurn();

  // This first fires once the painter is on the page, beside its ipywidgets.
  let widget, stopWatching;
  const resizing = new ResizeObserver(() => {
    if (!picture.clientWidth) return;
    state.zoom = picture.clientWidth / state.scene.width;
    paint(state);
    if (widget || !(widget = root.closest(".rnn-widget"))) return;
    joinNotebook(widget);
    stopWatching = watchKernel(widget, notice, model.widget_manager?.kernel);
  });
  resizing.observe(picture);
  return () => {
    controls.forEach((control) => control.stop());
    resizing.disconnect();
    saver.stop();
    stopWatching?.();
  };
}

export default { render };
