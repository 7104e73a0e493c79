// Templates. Preact puts every value in as text, never as markup, and changes only the elements
// that differ, so an update leaves focus and scrolling alone.

import htm from "./vendor/htm-3.1.1.js";
import { h } from "./vendor/preact-10.29.8.js";

export { Component, render } from "./vendor/preact-10.29.8.js";
export const html = htm.bind(h);
