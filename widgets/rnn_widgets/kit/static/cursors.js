// A cursor's own controls: a slider or menu, and buttons to play and step.

function cursorControl(name, state, move) {
  const cursor = () => state.scene.cursors.find((c) => c.name === name);
  const step = (by) => move({ [name]: state.positions[name] + by });
  const button = (textContent, ariaLabel, onclick) =>
    htmlElement("button", { type: "button", textContent, ariaLabel, title: ariaLabel, onclick });

  let timer = null;
  const playButton = button("Play", "Play", toggle);
  playButton.className = "rnn-play";
  function stop() {
    timer = clearInterval(timer);
    playButton.textContent = playButton.ariaLabel = playButton.title = "Play";
  }
  function toggle() {
    if (timer) return stop();
    const atEnd = () => state.positions[name] === cursor().size - 1;
    if (atEnd()) move({ [name]: 0 });
    timer = setInterval(() => (atEnd() ? stop() : step(1)), 1000 / cursor().play);
    playButton.textContent = playButton.ariaLabel = playButton.title = "Pause";
  }

  const isMenu = cursor().control === "menu";
  const input = isMenu ? htmlElement("select") : htmlElement("input", { type: "range", min: 0 });
  input.oninput = () => move({ [name]: Number(input.value) });
  const [label, output] = [htmlElement("span"), htmlElement("span", { className: "rnn-value" })];
  const element = htmlElement("div", { className: `rnn-cursor rnn-${cursor().control}` });
  element.dataset.cursor = name;
  if (cursor().play) {
    const back = button("‹", "Step back", () => step(-1));
    element.append(
      playButton,
      back,
      button("›", "Step forward", () => step(1)),
    );
  }
  element.append(label, input, ...(isMenu ? [] : [output]));
  const unpin = button("Unpin", "Unpin", () => {
    state.pinned.delete(name);
    show();
  });
  if (cursor().on_hover) element.append(unpin);

  const nameOf = (position) => cursor().names?.[position] ?? String(position);
  function configure() {
    label.textContent = input.ariaLabel = cursor().label || name;
    const names = Array.from({ length: cursor().size }, (_, i) => nameOf(i));
    input.max = names.length - 1;
    // A fixed width keeps the slider still under the pointer.
    output.style.width = `${Math.min(40, Math.max(...names.map((text) => text.length)))}ch`;
    if (isMenu && String(names) !== String([...input.options].map((option) => option.text))) {
      input.replaceChildren(...names.map((text, i) => new Option(text, i)));
    }
  }
  function show() {
    input.value = state.positions[name];
    unpin.disabled = !state.pinned.has(name);
    output.textContent = input.ariaValueText = nameOf(state.positions[name]);
  }
  return { element, cursor, configure, show, step, toggle, stop };
}

/** Arrow keys move cursors (by ten with Shift), Home and End go to the ends, Space plays. */
function pressKey(event, controls) {
  const moved = (keys) => controls.find((control) => control.cursor().keys === keys);
  const size = event.shiftKey ? 10 : 1;
  const action = {
    ArrowLeft: () => moved("horizontal")?.step(-size),
    ArrowRight: () => moved("horizontal")?.step(size),
    ArrowUp: () => moved("vertical")?.step(-size),
    ArrowDown: () => moved("vertical")?.step(size),
    Home: () => moved("horizontal")?.step(-Infinity),
    End: () => moved("horizontal")?.step(Infinity),
    " ": () => controls.find((control) => control.cursor().play)?.toggle(),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  action();
  event.preventDefault();
  event.stopPropagation();
}
