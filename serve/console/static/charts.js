// Drawing with plotly.js, which is large and so is loaded on first use.

import { fill, h } from "./dom.js";

let loading;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The chart library did not load."));
    };
    document.head.append(h("script", { src: "console/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  });
  return loading;
}

/** Plotly reads tags and entities in labels. Any text from a brain goes through here, and never into a template. */
export const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** A colour of the present theme. Plotly cannot read `light-dark()`, so the browser resolves it. */
export function colour(name) {
  const probe = document.body.appendChild(h("span.probe", { "--probe": `var(--${name})` }));
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

export const axis = (more) => ({
  gridcolor: colour("line"),
  linecolor: colour("line"),
  zeroline: false,
  automargin: true,
  fixedrange: true,
  ...more,
});

export const chart = (label, kind) => h(`.chart.${kind}`, { role: "img", "aria-label": label });

export async function draw(element, traces, layout) {
  try {
    const library = await plotly();
    if (!element.isConnected) return;
    const font = { family: getComputedStyle(element).fontFamily, size: 12, color: colour("muted") };
    const base = {
      font,
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 8, r: 8, t: 8, b: 8 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      hovermode: "closest",
      hoverlabel: {
        bgcolor: colour("surface"),
        bordercolor: colour("muted"),
        font: { ...font, color: colour("text") },
      },
    };
    const config = { displayModeBar: false, showSendToCloud: false, showTips: false, responsive: true };
    await library.react(element, traces, { ...base, ...layout }, config);
  } catch (error) {
    fill(element, h("p.problem", error.message));
  }
}

/** Each chart listens to the window until it is purged. */
export function discardCharts(within) {
  within.querySelectorAll(".js-plotly-plot").forEach((element) => window.Plotly.purge(element));
}
