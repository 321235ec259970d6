// Asks the server to start on a page's answer while the browser is still loading or rendering that page.

import { subscribe } from "./dom.js";
import { requestJson } from "./http.js";

function prefetchAnswer() {
  const page = location.pathname.split("/").at(-1);
  if (page) requestJson("POST", `prefetch/${page}${location.search}`).catch(() => {}); // the page reports errors
}

prefetchAnswer();
subscribe("unmount", prefetchAnswer);
