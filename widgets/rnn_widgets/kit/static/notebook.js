// Living in a notebook: sharing the keyboard with it, and keeping in touch with the kernel.

const STOPPED =
  "The kernel has stopped or restarted, so the controls above are off. To bring them back, click " +
  "this cell and choose Run ▸ Run All Above Selected Cell, then run the cell itself.";

/** JupyterLab reads plain keys as commands: x cuts the cell. It gets only those that save or run. */
function shareKeys(event) {
  const isCommand = event.ctrlKey || event.metaKey;
  const runs = event.key === "Enter" && (isCommand || event.shiftKey || event.altKey);
  if (event.key === "Escape") event.target.closest(".jp-Cell")?.focus();
  if (!runs && !(isCommand && event.key.toLowerCase() === "s")) event.stopPropagation();
}

/** The second click of a double click would do the same again: remove the next run, say. */
function ignoreDoubleClick(event) {
  if (event.detail > 1 && event.target.closest(".rnn-once")) event.stopPropagation();
}

function joinNotebook(widget) {
  widget.tabIndex = -1; // A click on a label then leaves the keyboard in the widget, too.
  widget.addEventListener("keydown", shareKeys);
  widget.addEventListener("click", ignoreDoubleClick, true);
  // ipywidgets leaves a slider's handle without a name for screen readers.
  for (const handle of widget.querySelectorAll(".noUi-handle")) {
    handle.ariaLabel = handle.closest(".widget-slider").querySelector("label").textContent;
  }
  // A SelectionSlider's readout can be typed over, but the slider takes no notice.
  for (const readout of widget.querySelectorAll(".rnn-choice .widget-readout")) {
    readout.contentEditable = false;
  }
}

/** After a restart ipywidgets marks the widget with a class. After a shutdown it does nothing. */
function watchKernel(widget, notice, kernel) {
  function check() {
    const isGone = kernel?.isDisposed || widget.classList.contains("jupyter-widgets-disconnected");
    notice.textContent = isGone ? STOPPED : "";
    for (const row of widget.querySelectorAll(".rnn-row")) row.inert = isGone;
  }
  new MutationObserver(check).observe(widget, { attributeFilter: ["class"] });
  kernel?.disposed?.connect(check);
  return () => kernel?.disposed?.disconnect(check);
}

/** Redrawing the notebook's saved picture is slow, so Python is asked for that only after a pause
 * in the changes, or when a save may be coming. */
function keepPictureSaved(send) {
  let timer = null;
  function ask() {
    if (!timer) return;
    timer = clearTimeout(timer);
    send({ kind: "pause" });
  }
  const listening = new AbortController();
  const beforeSave = (event) => (event.ctrlKey || event.metaKey) && ask();
  window.addEventListener("keydown", beforeSave, { capture: true, signal: listening.signal });
  return {
    changed() {
      clearTimeout(timer);
      timer = setTimeout(ask, 2000);
    },
    stop() {
      clearTimeout(timer);
      listening.abort();
    },
  };
}
