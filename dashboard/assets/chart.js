// Draws a Plotly figure in the page's colours, and reports clicks, box zooms and lassos in data coordinates.
// Streamlit's own chart can't take a click and a box at once, and starts afresh whenever the figure changes.

const INK = /("(?:fill)?color": |\[[\d.]+, )"ink"/g // a mark's colour, or a stop of a colour scale
const LASSO_CORNERS = 40 // they go into the page's address

function template(style) {
  const variable = name => style.getPropertyValue(`--st-${name}`).trim()
  const faint = "rgba(128, 134, 155, 0.18)"
  const line = "rgba(128, 134, 155, 0.55)"
  const title = { standoff: 6, font: { size: 13 } }
  const axis = { title, gridcolor: faint, linecolor: line, tickcolor: line, showline: true, ticks: "outside", ticklen: 4 }
  const depth = { gridcolor: line, showbackground: false, tickfont: { size: 10 } }
  return {
    data: { heatmap: [{ colorbar: { outlinewidth: 0, title: { font: title.font } } }] },
    layout: {
      font: { family: variable("font"), size: 12, color: variable("text-color") },
      paper_bgcolor: "rgba(0, 0, 0, 0)",
      plot_bgcolor: "rgba(0, 0, 0, 0)",
      xaxis: axis,
      yaxis: axis,
      scene: { xaxis: depth, yaxis: depth, zaxis: depth },
      hoverlabel: { bgcolor: variable("background-color"), bordercolor: line, font: { color: variable("text-color") } },
    },
  }
}

function cursorShapes([x, y], colour) {
  const line = { color: colour, width: 1.2, dash: "dot" }
  const shapes = []
  if (x != null) shapes.push({ type: "line", line, x0: x, x1: x, yref: "paper", y0: 0, y1: 1 })
  if (y != null) shapes.push({ type: "line", line, y0: y, y1: y, xref: "paper", x0: 0, x1: 1 })
  return shapes
}

function lassoShape(corners, colour) {
  const path = corners.map((value, i) => (i % 2 ? `,${value}` : `${i ? "L" : "M"}${value}`)).join("")
  return { type: "path", path: `${path}Z`, line: { color: colour, width: 1.5, dash: "dot" } }
}

function listen(plot) {
  const report = (event, value) => plot.wants.includes(event) && plot.report(event, value)
  plot.on("plotly_click", ({ points: [point] }) => report("click", { x: point.x, y: point.y, id: point.customdata }))
  plot.on("plotly_relayout", change => {
    const moved = Object.keys(change).flatMap(key => key.match(/^([xy]axis\d*)\.range\[0]$/)?.[1] ?? [])
    const ends = axis => (axis.type === "log" ? axis.range.map(value => 10 ** value) : axis.range)
    if (moved.length) report("zoom", Object.fromEntries(moved.map(name => [name, ends(plot.layout[name])])))
  })
  plot.on("plotly_selected", selection => {
    if (!selection?.lassoPoints) return
    const { x, y } = selection.lassoPoints
    const every = Math.ceil(x.length / LASSO_CORNERS)
    report("lasso_drawn", x.flatMap((value, i) => (i % every ? [] : [value, y[i]].map(v => +v.toPrecision(5)))))
  })
}

async function draw(plot, data, ink, theme) {
  await import(new URL(data.library, location.href)) // defines window.Plotly
  if (!plot.isConnected) return
  const marks = [...cursorShapes(data.cursor, ink), ...(data.lasso.length ? [lassoShape(data.lasso, ink)] : [])]
  const drawn = [data.figure, ink, data.lasso, data.wants].join()
  if (drawn !== plot.drawn) {
    const figure = JSON.parse(data.figure.replace(INK, `$1"${ink}"`))
    plot.guides = figure.layout.shapes ?? []
    const layout = { ...figure.layout, template: theme, shapes: [...plot.guides, ...marks] }
    layout.margin.t = figure.data.some(trace => trace.showlegend) ? 28 : 6
    if (!layout.scene) layout.dragmode = data.wants.includes("lasso_drawn") ? "lasso" : "zoom"
    if (data.wants.includes("click")) layout.hoverdistance = 200
    const config = { displayModeBar: false, showTips: false, scrollZoom: false, doubleClick: "reset" }
    await Plotly.react(plot, figure.data, layout, config)
    if (!plot.drawn) listen(plot)
    plot.drawn = drawn
  } else if (String(data.cursor) !== plot.cursor) {
    await Plotly.relayout(plot, { shapes: [...plot.guides, ...marks] })
  }
  plot.cursor = String(data.cursor)
}

export default function ({ data, parentElement, setTriggerValue }) {
  let plot = parentElement.querySelector(".chart")
  if (!plot) {
    plot = parentElement.appendChild(Object.assign(document.createElement("div"), { className: "chart" }))
    plot.watcher = new ResizeObserver(() => plot.drawn && plot.offsetWidth && Plotly.Plots.resize(plot))
    plot.watcher.observe(plot)
    plot.queue = Promise.resolve()
  }
  Object.assign(plot, { wants: data.wants, report: setTriggerValue, role: "figure", ariaLabel: data.label })
  plot.style.height = `${data.height}px`
  plot.ariaBusy = true
  const style = getComputedStyle(plot)
  const ink = style.getPropertyValue("--st-text-color").trim()
  const done = (plot.queue = plot.queue
    .then(() => draw(plot, data, ink, template(style)))
    .catch(console.error)
    .then(() => void (plot.queue === done && (plot.ariaBusy = false))))
  return () => {
    plot.watcher.disconnect()
    window.Plotly?.purge(plot) // frees its WebGL context, of which a page has few
    plot.remove()
  }
}
