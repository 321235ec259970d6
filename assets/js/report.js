// The Report page's buttons, and the dialog that shows the view as code.

import { onClick, queryAll, subscribe } from "./dom.js";
import { downloadFile, requestJson } from "./http.js";
import { runButtonTask, showToast } from "./toast.js";
import { getPage, getSearch, reloadPage } from "./view.js";

const COPIED_LABEL_MS = 1500;

async function showCode() {
  const visiblePanels = queryAll("[data-section]").filter((element) => element.checkVisibility());
  const sections = [...new Set(visiblePanels.map((element) => element.dataset.section))];
  if (!sections.length) return showToast("There is no result on this page yet.");
  const snippets = await requestJson("POST", `export/code/${getPage()}`, { query: getSearch(), sections });
  for (const [name, code] of Object.entries(snippets)) document.querySelector(`#code-${name}`).textContent = code;
  document.querySelector("#code").showModal();
}

onClick("#show-code", (button) => runButtonTask(button, showCode));
subscribe("mount", ({ sections }) => {
  document.querySelector("#show-code").hidden = !Object.keys(sections).length;
});

onClick("[data-download]", (button) => {
  const search = document.querySelector("input#with-data")?.checked ? "?data=yes" : "?data=no";
  runButtonTask(button, () => downloadFile("GET", button.dataset.download + search));
});

onClick("[data-pin]", async (button) => {
  await runButtonTask(button, () => requestJson("POST", button.dataset.pin));
  reloadPage();
});

// navigator.clipboard requires HTTPS, which a lab server may lack; execCommand does not.
onClick("[data-copy]", (button) => {
  getSelection().selectAllChildren(document.querySelector(button.dataset.copy));
  document.execCommand("copy");
  button.textContent = "Copied";
  setTimeout(() => button.replaceChildren("Copy"), COPIED_LABEL_MS);
});
