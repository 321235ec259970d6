// The editor of display names. Its inputs are native: a Dash component each would double the page's render time.

import { createElement, queryAll, subscribe } from "./dom.js";

/** An input for the name of `key`, which `onInput` receives without surrounding spaces. */
function createField(key, ariaLabel, value, onInput) {
  const input = createElement("input", { ariaLabel, placeholder: key, value: value ?? "" });
  input.addEventListener("input", () => onInput(input.value.trim()));
  const field = createElement("div");
  field.append(createElement("span", { textContent: key, title: key }), input);
  return field;
}

/** `names` with `key` set to `name`, or without `key` if `name` is empty. */
function replaceName(names, key, name) {
  return Object.fromEntries(Object.entries({ ...names, [key]: name }).filter(([, value]) => value));
}

subscribe("mount", () => {
  const button = document.querySelector(".names [data-post]");
  if (!button) return;
  const names = JSON.parse(button.dataset.body);
  const setOption = (option, column, value) => {
    names[option] = replaceName(names[option], column, value);
    button.dataset.body = JSON.stringify(names);
  };
  const createRow = ([column, codes]) => {
    const setColumnName = (name) => setOption("column_names", column, name);
    const createGroupField = (code) =>
      createField(code, `Name of ${column} ${code}`, names.group_names[column]?.[code], (name) => {
        const groupNames = replaceName(names.group_names[column], code, name);
        setOption("group_names", column, Object.keys(groupNames).length ? groupNames : null);
      });
    const [row, groups] = [createElement("div", { className: "name-row" }), createElement("div")];
    groups.append(...codes.map(createGroupField));
    row.append(createField(column, `Name of ${column}`, names.column_names[column], setColumnName), groups);
    return row;
  };
  for (const element of queryAll("[data-name-rows]")) {
    element.replaceChildren(...JSON.parse(element.dataset.nameRows).map(createRow));
  }
});
