#pragma once

namespace dl4cpp::cli {

/// The page on which a person tries the models. It is the same for all, and puts their names in only as text.
inline constexpr const char* kPage = R"html(<!doctype html>
<html lang=en><head><meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; connect-src 'self'; img-src blob: data:;
      style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel=icon href="data:,"><title>dl4cpp</title>
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #626c7e; --rule: #d5dae3;
        --right: #2563cd; --wrong: #c2410c; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e6e9ef; --soft: #98a2b4; --rule: #39424f; --right: #548cf0;
          --wrong: #ee7042; }
}
* { box-sizing: border-box; overflow-wrap: anywhere; }
body { max-width: 760px; margin: auto; padding: 24px 12px; background: var(--page); color: var(--ink);
       font: 15px/1.45 system-ui, sans-serif; }
form { margin-bottom: 18px; padding: 18px; background: var(--card); border: 1px solid var(--rule); border-radius: 10px; }
h2, h3 { margin: 0 0 12px; }
.fields { display: grid; grid-template-columns: repeat(auto-fill, minmax(200px, 1fr)); gap: 10px 14px; }
label { color: var(--soft); font-size: 13px; }
label:has(textarea), .drop { grid-column: 1 / -1; }
input, textarea, button { width: 100%; padding: 7px 9px; font: 15px system-ui, sans-serif; color: var(--ink);
                          background: none; border: 1px solid var(--rule); border-radius: 6px; }
textarea { min-height: 7em; }
.drop input { padding: 44px 16px; border-style: dashed; }
button { width: auto; margin: 14px 0; padding: 8px 20px; color: #fff; background: #2563cd; border: 0; cursor: pointer; }
output, img { display: block; max-width: 100%; }
img { max-height: 240px; margin: 12px 0; }
output div { display: grid; grid-template-columns: 2fr 2fr 5em; gap: 10px; align-items: center; }
output div :last-child { text-align: right; }
progress { width: 100%; accent-color: var(--right); }
.error { color: var(--wrong); }
footer, footer a { color: var(--soft); font-size: 13px; }
</style></head><body><main></main>
<footer>Programs post to <code>/models/NAME/predict</code>, which <a href="openapi.json">openapi.json</a> describes.</footer>
<script>
const main = document.querySelector("main");
let token = "";

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

async function call(path, type, body) {
  const headers = {...token && {Authorization: `Bearer ${token}`}, ...type && {"Content-Type": type}};
  const response = await fetch(path, {method: type ? "POST" : "GET", headers, body});
  const json = await response.json();
  if (!response.ok) throw Object.assign(new Error(json.error), {status: response.status});
  return json;
}

function show(answer) {
  const entries = Object.entries(answer).filter(([, value]) => !Array.isArray(value));
  const isShare = ([key]) => /(^|_)probability_/.test(key);
  const line = (...cells) => make("div", {}, ...cells.map(cell => make("span", {}, cell)));
  return [
    ...typeof answer.prediction == "string" || typeof answer.prediction == "number" ? [make("h3", {}, answer.prediction)] : [],
    ...Array.isArray(answer.prediction) ? [drawMask(answer.prediction)] : [],
    ...entries.filter(entry => !isShare(entry) && entry[0] != "prediction").slice(0, 50)
        .map(([key, value]) => make("p", {}, `${key}: ${value}`)),
    ...entries.filter(isShare).sort((a, b) => b[1] - a[1]).slice(0, 8).map(([key, value]) =>
        line(key.replace("probability_", ""), make("progress", {value}), `${(100 * value).toFixed(1)}%`)),
  ];
}

function drawMask(rows) {
  const canvas = make("canvas", {width: rows[0].length, height: rows.length});
  const pen = canvas.getContext("2d");
  rows.forEach((row, y) => row.forEach((number, x) => {
    pen.fillStyle = number ? `hsl(${137 * number} 70% 50%)` : "#222";
    pen.fillRect(x, y, 1, 1);
  }));
  return make("img", {src: canvas.toDataURL(), alt: "The mask", height: 240, style: "image-rendering: pixelated"});
}

function fieldFor(column, id) {
  const input = make(column.kind == "text" ? "textarea" : "input", {placeholder: column.range.join(" to ")});
  if (column.kind == "number") Object.assign(input, {type: "number", step: "any"});
  input.setAttribute("list", id);
  const options = column.categories.slice(0, 500).map(value => make("option", {value}));
  return make("label", {}, column.name, input, make("datalist", {id}, ...options));
}

function formFor(model) {
  const output = make("output");
  const fields = make("div", {className: "fields"});
  const form = make("form", {}, make("h2", {}, model.name), fields, make("button", {}, "Predict"), output);
  const inputs = () => [...fields.querySelectorAll("input, textarea")];
  let request;
  if (model.takes == "images") {
    const file = make("input", {type: "file", accept: "image/*", required: true, onchange: () => form.requestSubmit()});
    fields.append(make("label", {className: "drop"}, "Drop a picture here, or choose one", file));
    request = () => ["image/*", file.files[0]];
  } else if (model.takes == "rows" && !model.needs_several_rows) {
    fields.append(...model.columns.map((column, i) => fieldFor(column, `${model.name}/${i}`)));
    const cell = (input, i) => [model.columns[i].name, input.type == "number" ? input.valueAsNumber : input.value];
    request = () => ["application/json", JSON.stringify(Object.fromEntries(inputs().map(cell)))];
  } else {
    const header = model.columns.map(column => column.name).join(",");
    fields.append(make("label", {}, model.takes == "text" ? "Text" : "Rows, as CSV", make("textarea", {value: header})));
    request = () => [model.takes == "text" ? "text/plain" : "text/csv", inputs()[0].value];
  }
  form.onsubmit = async event => {
    event.preventDefault();
    const [type, body] = request();
    try {
      const {predictions} = await call(`models/${model.name}/predict`, type, body);
      const picture = body instanceof Blob ? [make("img", {src: URL.createObjectURL(body), alt: ""})] : [];
      output.replaceChildren(...picture, ...show(predictions.at(-1)));
    } catch (error) {
      output.replaceChildren(make("p", {className: "error"}, error.message));
    }
  };
  return form;
}

async function start() {
  try {
    main.replaceChildren(...(await call("models")).map(formFor));
  } catch (error) {
    if (error.status != 401) return main.replaceChildren(make("p", {className: "error"}, error.message));
    const input = make("input", {type: "password", required: true});
    const onsubmit = event => (event.preventDefault(), token = input.value, start());
    const label = make("label", {}, token ? "That is not the server's token" : "The server's token", input);
    main.replaceChildren(make("form", {onsubmit}, label, make("button", {}, "Open")));
  }
}
start();
</script></body></html>
)html";

}  // namespace dl4cpp::cli
