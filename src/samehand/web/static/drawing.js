// Dragging on a picture, and drawing a region on a page.

import { all, one } from "./common.js";

export function onDrag(element, start) {
  element.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || down.target.tagName !== "IMG") return;
    const { move, end = () => {} } = start(down);
    const ended = new AbortController();
    element.setPointerCapture(down.pointerId);
    element.addEventListener("pointermove", move, { signal: ended.signal });
    element.addEventListener("pointerup", end, { signal: ended.signal });
    element.addEventListener("lostpointercapture", () => ended.abort(), { once: true });
  });
}

// Fills in the form's region as it is drawn, and then fires "drawn" on the canvas. A click fires
// "picked", with its place. Both are in percent of the scan, however it is turned on the screen.
export function drawRegions(canvas, form) {
  const drawn = one(".drawn", canvas);
  const fields = all("[name=region]", form);
  const show = () => {
    drawn.hidden = false;
    ["left", "top", "width", "height"].forEach((edge, n) => (drawn.style[edge] = `${fields[n].value}%`));
  };
  const percent = ({ offsetX, offsetY }) =>
    [offsetX / canvas.offsetWidth, offsetY / canvas.offsetHeight].map((v) => 100 * Math.min(1, Math.max(0, v)));
  form.addEventListener("input", ({ target }) => fields.includes(target) && show());
  // Going back must show the region that this page searched with, not the one drawn next.
  const [hidden, searched] = [drawn.hidden, drawn.style.cssText];
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted) return;
    form.reset();
    drawn.hidden = hidden;
    drawn.style.cssText = searched;
  });
  onDrag(canvas, (down) => {
    const [x, y] = percent(down);
    let drew = false;
    return {
      move(event) {
        const [u, v] = percent(event);
        const region = [Math.min(x, u), Math.min(y, v), Math.abs(x - u), Math.abs(y - v)];
        const pixels = Math.min(region[2] * canvas.offsetWidth, region[3] * canvas.offsetHeight) / 100;
        if (pixels < 5) return; // A click is not a region.
        region.forEach((value, n) => (fields[n].value = value.toFixed(2)));
        drew = true;
        show();
      },
      end: () => canvas.dispatchEvent(new CustomEvent(drew ? "drawn" : "picked", { detail: [x, y] })),
    };
  });
}
