// Painting the marks of marks.py: heat maps on canvases, the rest as SVG above them.

function svgElement(tag, attributes = {}) {
  return setAll(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

function htmlElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null) element.removeAttribute(name);
    else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  return element;
}

/** Give a group one child for each item that `describe` does not skip, reusing those it has. */
function paintItems(group, tag, count, describe) {
  let child = group.firstChild;
  for (let i = 0; i < count; i++) {
    const item = describe(i);
    if (!item) continue;
    const { text = "", ...attributes } = item;
    child ??= group.appendChild(svgElement(tag));
    setAll(child, { ...attributes, "data-item": i });
    if (child.textContent !== text) child.textContent = text;
    child = child.nextSibling;
  }
  while (child) {
    const unused = child;
    child = child.nextSibling;
    unused.remove();
  }
}

/** An item's place in pixels, or null if it lies beyond an axis of its panel. */
function place({ panel, x, y }, fields, i) {
  const [px, py] = [x.pixel(fields.x.at(i)), y.pixel(fields.y.at(i))];
  const inView = (!panel.x || x.holds(px)) && (!panel.y || y.holds(py));
  return inView && Number.isFinite(px + py) ? [px, py] : null;
}

function fillOf(mark, fields, state) {
  if (!mark.scale) return fields.color.at;
  const color = colorScale(mark.scale, state);
  return (i) => {
    const [red, green, blue, opacity] = color(fields.values.at(i));
    return `rgb(${red} ${green} ${blue} / ${opacity / 255})`;
  };
}

const SHAPES = {
  dot: (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  ring: (r) => SHAPES.dot(r),
  cross: (r) => `m${-r} ${-r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
  up: (r) => `m0 ${-r}l${r} ${2 * r}h${-2 * r}z`,
  down: (r) => SHAPES.up(-r),
};

function arrowHead([x0, y0], [x1, y1]) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const barb = (turn) => `${x1 - 6 * Math.cos(angle + turn)} ${y1 - 6 * Math.sin(angle + turn)}`;
  return `M${barb(0.45)}L${x1} ${y1}L${barb(-0.45)}`;
}

const SMALLEST_TEXT = 10; // pixels on the screen
const RULER = document.createElement("canvas").getContext("2d");
const IS_NARROW = /^[ -\u02ff\u0370-\u0482\u2000-\u22ff␣█]{2,}$/; // each letter is one column

/** Asking for an element's style is slow, so each of the two fonts is asked for once. */
const fonts = {};
const fontOf = (group, mark) => (fonts[mark.mono] ||= getComputedStyle(group).fontFamily);

let rulerFont;
function widthOf(text, font) {
  if (font !== rulerFont) RULER.font = rulerFont = font; // Setting a font is slow too.
  return RULER.measureText(text).width;
}

/** How wide a text can be before a side of the picture would cut it off. */
function roomInScene({ anchor, upright }, x, { width }) {
  const room = { start: width - x, middle: 2 * Math.min(x, width - x), end: x }[anchor];
  return upright || room < 20 ? Infinity : room;
}

const PAINTERS = {
  Heat(canvas, mark, { values }, { x, y }, state) {
    const [columns, rows] = [x.page ?? values.shape[0], y.page ?? values.shape[1]];
    const image = new ImageData(columns, rows);
    const color = colorScale(mark.scale, state);
    for (let i = 0; i < Math.min(columns, values.shape[0] - x.first); i++) {
      for (let j = 0; j < Math.min(rows, values.shape[1] - y.first); j++) {
        const row = y.backwards ? rows - 1 - j : j;
        image.data.set(color(values.cell(x.first + i, y.first + j)), 4 * (row * columns + i));
      }
    }
    setAll(canvas, { width: columns, height: rows });
    // A canvas that is only ever given pixels is quicker off the graphics card.
    canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  },

  Line(group, mark, fields, { x, y }, state) {
    if (mark.opacity === 0) return group.replaceChildren(); // it is there only for the tooltip
    const stroke = fillOf(mark, fields, state);
    const length = lengthOf([fields.x, fields.y]);
    const end = mark.upto ? Math.min(length, state.positions[mark.upto] + 1) : length;
    paintItems(group, "path", lengthOf([fields.x, fields.y], -2), (i) => {
      let [path, before, last] = ["", null, null];
      for (let j = 0; j < end; j++) {
        if (x.page && length === x.count && (j < x.first - 1 || j > x.first + x.page)) continue;
        const point = [x.pixel(fields.x.cell(i, j)), y.pixel(fields.y.cell(i, j))];
        const drawn = Number.isFinite(point[0] + point[1]);
        if (drawn) path += `${last ? "L" : "M"}${point.map((p) => clamp(p, -1e6, 1e6).toFixed(1))}`;
        [before, last] = [last, drawn ? point : null];
      }
      return {
        d: path + (mark.arrow && before && last ? arrowHead(before, last) : ""),
        stroke: stroke(i),
        "stroke-width": fields.width.at(i),
        "stroke-opacity": fields.opacity.at(i),
        "stroke-dasharray": mark.dashed ? "5 4" : "none",
      };
    });
  },

  Points(group, mark, fields, frame, state) {
    const fill = fillOf(mark, fields, state);
    const hollow = mark.shape === "ring" || mark.shape === "cross";
    paintItems(group, "path", lengthOf([fields.x, fields.y, fields.size]), (i) => {
      const at = place(frame, fields, i);
      return (
        at && {
          d: `M${at}${SHAPES[mark.shape](fields.size.at(i))}`,
          fill: hollow ? "transparent" : fill(i),
          stroke: hollow ? fill(i) : "none",
          opacity: fields.opacity.at(i),
        }
      );
    });
  },

  Boxes(group, mark, fields, { x, y }, state) {
    const fill = fillOf(mark, fields, state);
    const span = (axis, centre, size) => {
      const [a, b] = [axis.pixel(centre - size / 2), axis.pixel(centre + size / 2)];
      return [Math.min(a, b), Math.abs(b - a)];
    };
    paintItems(group, "rect", lengthOf([fields.x, fields.y, fields.width, fields.height]), (i) => {
      const [left, width] = span(x, fields.x.at(i), fields.width.at(i));
      const [top, height] = span(y, fields.y.at(i), fields.height.at(i));
      const offPage = x.page && width < x.pixel(1) - x.pixel(-1) && !x.holds(left + width / 2);
      if (offPage || !Number.isFinite(left + top + width + height)) return null;
      const paint = { fill: fill(i), "fill-opacity": fields.opacity.at(i) };
      return {
        x: left,
        y: top,
        width,
        height,
        rx: mark.radius,
        stroke: fields.outline.at(i),
        ...paint,
      };
    });
  },

  Text(group, mark, fields, frame, { zoom, scene }) {
    // In a small picture the letters keep a readable height, and grow narrower to keep their place.
    const size = Math.max(mark.size, SMALLEST_TEXT / zoom);
    const weight = mark.bold ? 600 : 400;
    setAll(group, { "font-size": size, "font-weight": weight, "text-anchor": mark.anchor });
    paintItems(group, "text", lengthOf([fields.x, fields.y, fields.text]), (i) => {
      const at = place(frame, fields, i);
      if (!at) return null;
      const text = mark.template.replace("{}", () => format(fields.text.at(i)));
      const room = Math.min(fields.room.at(i) ?? Infinity, roomInScene(mark, at[0], scene));
      let narrowing = mark.size / size;
      if (text.length * mark.size > room) {
        const font = `${weight} ${mark.size}px ${fontOf(group, mark)}`;
        narrowing *= Math.min(1, room / widthOf(text, font));
      }
      const turn = mark.upright ? " rotate(-90)" : "";
      return {
        text,
        y: 0.35 * size,
        transform: `translate(${at})${turn} scale(${narrowing} 1)`,
        color: fields.color.at(i),
        opacity: fields.opacity.at(i),
        // Fixed-width fonts differ a little, and a long line must stay on the boxes behind it.
        ...(mark.mono && { textLength: IS_NARROW.test(text) ? text.length * 0.6 * size : null }),
      };
    });
  },
};
