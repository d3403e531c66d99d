// Fits a figure to the room that it has, and gives each chart a menu that saves it. Follows page.js; board.js calls it.

const MENU_ROOM = 32 // pixels at the top right of a chart, for its menu's button
const LEAST_FONT = 9
const ruler = document.createElement("canvas").getContext("2d")
const TAG = /<[^>]*>/g

// The width of Plotly's markup, in pixels.
function widthOf(markup, size, weight = "normal") {
  ruler.font = `${weight} ${size}px "Source Sans", sans-serif`
  return ruler.measureText(markup.replace(TAG, "").replace(/&\w+;/g, "&")).width
}

// Plotly breaks no line by itself.
function wrapped(markup, room, size, weight) {
  const lines = []
  for (const word of markup.match(/(?:<[^>]*>|\S)+/g) ?? []) {
    const longer = `${lines.at(-1)} ${word}`
    lines.length && widthOf(longer, size, weight) <= room ? (lines[lines.length - 1] = longer) : lines.push(word)
  }
  return lines
}

// Ends in an ellipsis if it is too wide. What stands before the last tag, such as a swatch, stays.
function shortened(markup, room, size) {
  if (widthOf(markup, size) <= room) return markup
  const start = markup.lastIndexOf(">") + 1
  const letters = markup.slice(start).match(/&\w+;|./gu) ?? []
  const cut = () => `${markup.slice(0, start)}${letters.join("").trimEnd()}…`
  while (letters.length > 1 && widthOf(cut(), size) > room) letters.pop()
  return cut()
}

const extent = axis => Math.abs(axis.range[1] - axis.range[0])
const showsPictures = layout => layout.yaxis?.scaleanchor && layout.xaxis?.range && layout.yaxis.range

// The height at which pictures fill this width; null for a chart that takes any height.
function naturalHeight({ layout }, width) {
  if (!showsPictures(layout)) return null
  const { l, r, t, b } = layout.margin
  const lines = wrapped(layout.title.text, width - MENU_ROOM, layout.title.font.size, "bold").length
  return Math.ceil(((width - l - r) * extent(layout.yaxis)) / extent(layout.xaxis) + t + b + 20 * Math.max(lines - 1, 0))
}

// A gallery's labels shrink to the width of their tiles, which `meta` gives in the chart's units.
function fittedLabels(trace, pixelsPerUnit) {
  const [room, gap] = [trace.meta.pitch * pixelsPerUnit - 4, trace.meta.gap * pixelsPerUnit]
  const widest = Math.max(...trace.text.map(label => widthOf(label, trace.textfont.size)), 1)
  const size = Math.floor(Math.max(Math.min(trace.textfont.size * Math.min(room / widest, 1), gap - 3), LEAST_FONT))
  return { ...trace, textfont: { size }, text: trace.text.map(label => shortened(label, room, size)) }
}

// While a page is being laid out, a chart can have less room than its margins and legend take, and Plotly then throws.
const [LEAST_WIDTH, LEAST_HEIGHT, LEAST_HEIGHT_WITH_LEGEND] = [140, 10, 110] // pixels

function fitted({ data, layout }, width, height) {
  width = Math.max(width, LEAST_WIDTH)
  const size = layout.title.font.size
  const lines = wrapped(layout.title.text, width - MENU_ROOM, size, "bold")
  const margin = { ...layout.margin, t: Math.max(layout.margin.t, 26) + 20 * Math.max(lines.length - 1, 0) }
  height = Math.max(height, margin.t + margin.b + (layout.showlegend ? LEAST_HEIGHT_WITH_LEGEND : LEAST_HEIGHT))
  const fit = { ...layout, width, height, margin, title: { ...layout.title, text: lines.join("<br>") } }
  // Plotly hangs a title of several lines from its first baseline.
  if (lines.length > 1) fit.title.pad = { ...layout.title.pad, t: layout.title.pad.t + 0.7 * size }
  const room = { xaxis: width - margin.l - margin.r, yaxis: height - margin.t - margin.b }
  for (const [name, length] of Object.entries(room))
    if (layout[name].title?.text) {
      const text = wrapped(layout[name].title.text, Math.max(length + (name === "xaxis" ? 15 : layout.showlegend ? -30 : 30), 90), 16).join("<br>")
      fit[name] = { ...layout[name], title: { ...layout[name].title, text } }
    }
  if (layout.showlegend && layout.legend.orientation === "h" && layout.legend.y === 1) {
    const wanted = data.reduce((sum, trace) => sum + (trace.name && trace.showlegend !== false ? widthOf(trace.name, 13) + 48 : 0), 0)
    const isBesideTitle = widthOf(layout.title.text, size, "bold") + wanted + 2 * MENU_ROOM < width
    const below = { x: 0, xanchor: "left", xref: "container", y: 0, yref: "container" }
    fit.legend = { ...layout.legend, ...(isBesideTitle ? { x: 1 - MENU_ROOM / room.xaxis } : below) }
  }
  if (!showsPictures(layout)) return { data, layout: fit }
  const bar = data.some(trace => trace.marker?.colorbar) ? 70 : 0
  const pixelsPerUnit = Math.min((room.xaxis - bar) / extent(layout.xaxis), room.yaxis / extent(layout.yaxis))
  return { data: data.map(trace => (trace.meta?.pitch ? fittedLabels(trace, pixelsPerUnit) : trace)), layout: fit }
}

const SAVED_WIDTH = 800 // pixels, at least: a phone saves what a laptop would
const PNG_WIDTH = 3200 // 270 dots an inch across a slide

// On the page a chart is transparent. Saved, it gets a white sheet to go with Plotly's dark text, and keeps its zoom.
function save(plot, format) {
  const width = Math.max(plot.offsetWidth, SAVED_WIDTH)
  const usual = Math.min(Math.max((width * plot.offsetHeight) / plot.offsetWidth, 400), width * 0.75)
  const height = Math.min(naturalHeight(plot.figure, width) ?? usual, 1.5 * width) + 8
  const own = structuredClone(plot.figure.layout)
  own.title.text = own.meta?.savedTitle ?? own.title.text // what it is called away from the page
  const { data, layout } = fitted({ data: plot.figure.data, layout: own }, width, height)
  for (const name of ["xaxis", "yaxis"]) layout[name] = { ...layout[name], range: plot.layout[name].range, autorange: false }
  const shown = data.map((trace, index) => ({ ...trace, visible: plot.data[index].visible }))
  const figure = { data: shown, layout: { ...layout, paper_bgcolor: "white" } }
  const scale = format === "png" ? PNG_WIDTH / width : 1
  return Plotly.downloadImage(figure, { format, width, height, scale, filename: `nmf-${plot.dataset.name}` })
}

function setDrag(plot, dragmode) {
  plot.dragmode = dragmode
  plot.classList.toggle("nmf-dragged", Boolean(dragmode))
  Plotly.relayout(plot, { dragmode })
}

function showAll(plot) {
  const { xaxis, yaxis } = plot.figure.layout
  const whole = (name, axis) => (axis.range ? { [`${name}.range`]: [...axis.range] } : { [`${name}.autorange`]: axis.autorange ?? true })
  plot.dragmode = undefined
  plot.classList.remove("nmf-dragged")
  Plotly.relayout(plot, { ...whole("xaxis", xaxis), ...whole("yaxis", yaxis), dragmode: usualDrag(plot.figure.layout) })
}

// A finger that drags scrolls the page, until the menu says otherwise.
const usualDrag = layout => layout.dragmode ?? (matchMedia("(pointer: coarse)").matches ? false : "zoom")

const CHOICES = {
  "Save as SVG": plot => save(plot, "svg"),
  "Save as PNG": plot => save(plot, "png"),
  "Drag to zoom": plot => setDrag(plot, "zoom"),
  "Drag to pan": plot => setDrag(plot, "pan"),
  "Show all": showAll,
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties))
}

function addMenu(plot) {
  const title = "Save or zoom this chart"
  const button = add(plot, "button", { className: "nmf-menu-button", textContent: "⋯", title, ariaLabel: title })
  const menu = add(plot, "div", { className: "nmf-menu", popover: "auto" })
  button.popoverTargetElement = menu
  for (const [textContent, act] of Object.entries(CHOICES))
    add(menu, "button", { textContent, onclick: () => (menu.hidePopover(), plot.figure && act(plot)) })
  menu.ontoggle = () => {
    const { right, bottom } = button.getBoundingClientRect()
    menu.style.left = `${Math.max(right - menu.offsetWidth, 4)}px`
    menu.style.top = `${Math.min(bottom, innerHeight - menu.offsetHeight - 4)}px`
    menu.style.opacity = +menu.matches(":popover-open")
  }
}

const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds))
const LONGEST_LOAD_MS = 1000 // of a chart's pictures, which are already in memory and take a few milliseconds

// If Plotly draws a chart again while one of its pictures is loading, the earlier drawing never ends. So a chart's
// drawings take turns. The user's zoom takes no turn and can still cut one short, hence the limit on the wait.
function inTurn(plot, draw) {
  const start = () => plot.figure && Promise.race([draw(), sleep(LONGEST_LOAD_MS)])
  return (plot.drawing = Promise.resolve(plot.drawing).then(start).catch(reportError))
}

const render = plot => inTurn(plot, () => drawFigure(plot))
const moveShapes = plot => inTurn(plot, () => Plotly.relayout(plot, { shapes: plot.figure.layout.shapes }))

// Draws `plot.figure`. Plotly writes into the layout that it gets, so it gets a copy.
function drawFigure(plot) {
  const natural = naturalHeight(plot.figure, plot.offsetWidth)
  if (natural) plot.style.setProperty("--natural", `${natural}px`)
  else plot.style.removeProperty("--natural")
  const [width, height] = (plot.size = [plot.offsetWidth || 300, plot.offsetHeight || 200])
  const { data, layout } = fitted({ data: plot.figure.data, layout: structuredClone(plot.figure.layout) }, width, height)
  layout.dragmode = plot.dragmode ?? usualDrag(layout)
  return Plotly.react(plot, { data, layout, config: { displayModeBar: false, showTips: false } })
}

Object.assign(window.nmf, { add, addMenu, moveShapes, render, sleep })
