// Uploads files in chunks, so that neither the browser nor the server holds a whole file in memory.

import { createElement, onClick, queryAll } from "./dom.js";
import { requestJson } from "./http.js";
import { CANCELLED_MESSAGE, isImporting, showImportError, showImportStatus, submitChange } from "./import-jobs.js";
import { showToast } from "./toast.js";
import { getValue } from "./view.js";

const CHUNK_BYTES = 8 * 2 ** 20;
const MAX_CONCURRENT_REQUESTS = 4;
const HIDDEN_NAME = new RegExp(document.documentElement.dataset.hiddenName);

/** The `[path, File]` pairs under a dropped file system entry. */
async function listFiles(entry) {
  if (HIDDEN_NAME.test(entry.name)) return [];
  if (entry.isFile) return [[entry.fullPath, await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader();
  const files = [];
  while (true) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(listFiles))).flat());
  }
}

/** Send the first `sizes[index]` bytes of each file. */
async function sendChunks(files, { id, sizes }, reportProgress, signal) {
  const totalBytes = sizes.reduce((sum, size) => sum + size, 0);
  const formatMegabytes = (bytes) => (bytes / 1e6).toFixed(0);
  const queue = files.entries();
  let sentBytes = 0;
  const drainQueue = async () => {
    for (const [index, [, file]] of queue) {
      for (let offset = 0; offset < sizes[index]; offset += CHUNK_BYTES) {
        const chunk = file.slice(offset, Math.min(offset + CHUNK_BYTES, sizes[index]));
        await requestJson("PUT", `uploads/${id}/${index}/${offset}`, chunk, signal);
        sentBytes += chunk.size;
        const label = `Uploading ${formatMegabytes(sentBytes)} of ${formatMegabytes(totalBytes)} MB`;
        reportProgress(label, sentBytes / totalBytes);
      }
    }
  };
  await Promise.all(Array.from({ length: MAX_CONCURRENT_REQUESTS }, drainQueue));
}

async function uploadFiles(filesPromise, { into, role = "series" }) {
  if (isImporting()) return;
  const studyId = into === "add" ? getValue("study") : null;
  const controller = new AbortController();
  const { signal } = controller;
  const reportProgress = (progress_label, share) => {
    if (!signal.aborted) showImportStatus({ state: "running", progress_label, share }, () => controller.abort());
  };
  let upload;
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal });
  try {
    reportProgress("Listing files");
    const files = await filesPromise;
    upload = await requestJson("POST", "uploads", { files: files.map(([path, file]) => [path, file.size]) }, signal);
    await sendChunks(files, upload, reportProgress, signal);
  } catch (error) {
    if (upload) requestJson("DELETE", `uploads/${upload.id}`).catch(() => {}); // the server also expires it
    return showImportError(error.name === "AbortError" ? CANCELLED_MESSAGE : error.message);
  } finally {
    controller.abort();
  }
  submitChange(`uploads/${upload.id}/import`, { into: studyId, role }, role === "participants" ? null : "data");
}

onClick("[data-upload]", (button) => {
  const options = JSON.parse(button.dataset.upload);
  const multiple = ["series", "tables"].includes(options.role);
  const input = createElement("input", { type: "file", multiple, webkitdirectory: options.isDirectory });
  input.addEventListener("change", () => {
    const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
    const isVisible = ([path]) => !path.split("/").some((name) => HIDDEN_NAME.test(name));
    uploadFiles(files.filter(isVisible), options);
  });
  input.click();
});

// The whole page accepts a drop for its visible drop zone; by default a browser would open the file.
const getDropZone = () => queryAll("[data-drop]").find((element) => !element.closest("[hidden]"));
const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

document.addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  getDropZone()?.classList.add("over");
});
document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) getDropZone()?.classList.remove("over");
});
document.addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  const dropZone = getDropZone();
  if (!dropZone) return showToast("To import files, drop them on the Data page, under New study or Add files.");
  dropZone.classList.remove("over");
  const fileLists = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? listFiles(entry) : [[item.getAsFile().name, item.getAsFile()]];
    });
  const filesPromise = Promise.all(fileLists).then((lists) => lists.flat());
  uploadFiles(filesPromise, { into: dropZone.dataset.drop });
});
