// Buttons that send a request and apply its response. `build_action_button` documents the response.

import { createElement, onClick } from "./dom.js";
import { isAttachment, saveAttachment, sendRequest } from "./http.js";
import { getSectionQuery } from "./sections.js";
import { runButtonTask, showToast } from "./toast.js";
import { getPage, getSearch, reloadPage } from "./view.js";

async function runAction(path, body) {
  const response = await sendRequest("POST", path, body);
  if (isAttachment(response)) return saveAttachment(response);
  const { message, view, undo } = await response.json();
  if (message) showToast(message, undo && (() => runAction(undo)));
  reloadPage(view);
}

function chooseFile(accept, listener) {
  const input = createElement("input", { type: "file", accept });
  input.addEventListener("change", () => listener(input.files[0]));
  input.click();
}

onClick("[data-action]", (button) => {
  const { section, name, path, accept } = JSON.parse(button.dataset.action);
  const url = section
    ? `actions/${getPage()}/${section}/${name}?${getSectionQuery(section)}`
    : `${path}?${getSearch()}`;
  if (!accept) return runButtonTask(button, () => runAction(url));
  chooseFile(accept, (file) => {
    const form = new FormData();
    form.set("file", file);
    runButtonTask(button, () => runAction(url, form));
  });
});
