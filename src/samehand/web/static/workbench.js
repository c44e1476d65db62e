// Pages are made on the server. This adds dropping, progress, drawing, zoom and ticking.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
const counted = (n, noun) => `${n.toLocaleString("en-GB")} ${noun}${n === 1 ? "" : "s"}`;

const MAX_BYTES = Number(document.body.dataset.maxBytes) - 1e6; // Less room for the form's own bytes.
const BATCH_FILES = 40; // Files in one request. Each request rebuilds the search cache.
const POLL_MS = 300;

function notice(text) {
  const element = Object.assign(document.createElement("p"), { textContent: text });
  element.className = "notice";
  element.role = "alert";
  return element;
}

const tooLarge = (file) => notice(`${file.name} is too large to upload. Use 'samehand index' for it.`);

// Part of a page from the server, or a notice of what went wrong.
async function part(address, options = {}) {
  try {
    const response = await fetch(address, { ...options, headers: { "X-Part": "1" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return response.ok ? [...page.body.childNodes] : all(".error", page);
  } catch {
    return [notice("That did not reach the workbench. Check that it is still running.")];
  }
}

const partsLoaded = all("[data-load]").map(async (holder) => {
  holder.replaceChildren(...(await part(holder.dataset.load)));
  holder.ariaBusy = "false";
});

// Dropping and adding.

function showProgress(text, share) {
  const bar = one("#progress progress");
  one("#progress").hidden = false;
  one("#progress p").textContent = text;
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

// The files in a dropped file or folder, at any depth, in the order of their names.
async function filesIn(entry) {
  if (entry.isFile) return [await new Promise(entry.file.bind(entry))];
  const [reader, inside] = [entry.createReader(), []];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) inside.push(...some);
  const shown = inside.filter(({ name }) => !name.startsWith("."));
  shown.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return (await Promise.all(shown.map(readable))).flat();
}

function readable(entry) {
  return filesIn(entry).catch(() => {
    one("#progress").after(notice(`Cannot read ${entry.name}, so it was left out.`));
    return [];
  });
}

function onFiles(form, take) {
  const input = one("[type=file]", form);
  input.addEventListener("change", () => input.files.length && take([...input.files], input));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("dragging");
  });
  addEventListener("dragleave", () => form.classList.remove("dragging"));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    form.classList.remove("dragging");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const lots = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? readable(entry) : item.getAsFile();
    });
    const files = (await Promise.all(lots)).flat();
    if (files.length) take(files, input);
    else if (items.length) form.after(notice("There is no file in that folder."));
  });
}

function* batches(files) {
  let batch = [];
  for (const file of files) {
    const bytes = batch.reduce((sum, held) => sum + held.size, file.size);
    if (batch.length === BATCH_FILES || bytes > MAX_BYTES) {
      yield batch;
      batch = [];
    }
    batch.push(file);
  }
  if (batch.length) yield batch;
}

async function add(chosen, writer) {
  const added = one("#added");
  const files = chosen.filter((file) => file.size <= MAX_BYTES);
  const earlier = pagesAdded();
  added.append(...chosen.filter((file) => file.size > MAX_BYTES).map(tooLarge));
  let [sent, change] = [0, 0]; // The change that labelled the batches so far.
  for (const batch of batches(files)) {
    const body = new FormData();
    body.append("writer", writer);
    body.append("change", change);
    for (const file of batch) body.append("files", file, file.name);
    const lot = `${sent + 1} to ${sent + batch.length} of ${counted(files.length, "file")}`;
    showProgress(`Copying ${lot}…`, sent / files.length || undefined);
    let reading = true;
    const poll = setInterval(async () => {
      const { stage, done, total } = await (await fetch("/add/progress")).json();
      const share = (sent + (batch.length * done) / total) / files.length;
      if (reading && total) showProgress(`${stage}: ${done} of ${total}, in ${lot}…`, share);
    }, POLL_MS);
    const answer = await part("/add", { method: "POST", body });
    added.append(...answer);
    change = answer.find((node) => node.dataset?.change)?.dataset.change ?? change;
    reading = false;
    clearInterval(poll);
    sent += batch.length;
  }
  showProgress(`Added ${counted(pagesAdded() - earlier, "page")}.`, 1);
}

function pagesAdded() {
  return all("[data-added]").reduce((sum, lot) => sum + Number(lot.dataset.added), 0);
}

if (one("#add")) {
  let queue = Promise.resolve();
  let waiting = 0;
  onFiles(one("#add"), (files, input) => {
    const writer = input.form.elements.writer.value;
    input.value = "";
    waiting++;
    queue = queue.then(() => add(files, writer)).finally(() => waiting--);
  });
  addEventListener("beforeunload", (event) => waiting && event.preventDefault());
}

if (one("#ask")) {
  onFiles(one("#ask"), (files, input) => {
    const [form, chosen] = [input.form, new DataTransfer()];
    if (files.length > 1) return form.after(notice("Drop one file at a time here."));
    if (files[0].size > MAX_BYTES) return form.after(tooLarge(files[0]));
    showProgress(`Reading ${files[0].name}…`);
    chosen.items.add(files[0]);
    input.files = chosen.files;
    form.submit();
  });
}

// Drawing a region, and zooming.

function onDrag(element, start) {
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

for (const canvas of all("[data-draw]")) {
  const [form, drawn] = [one("#region"), one(".drawn")];
  const fields = all("[name=region]", form);
  const show = () => {
    drawn.hidden = false;
    ["left", "top", "width", "height"].forEach((edge, n) => (drawn.style[edge] = `${fields[n].value}%`));
  };
  const percent = ({ clientX, clientY }) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((v) => 100 * Math.min(1, Math.max(0, v)));
  };
  form.addEventListener("input", show);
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
        if (Math.min(region[2], region[3]) < 1) return; // A click is not a region.
        region.forEach((value, n) => (fields[n].value = value.toFixed(1)));
        drew = true;
        show();
      },
      end: () => drew && form.requestSubmit(),
    };
  });
}

for (const viewer of all(".viewer")) {
  const [lens, slider] = [one(".lens", viewer), one("[type=range]", viewer)];
  const zoom = () => {
    const x = (lens.scrollLeft + lens.clientWidth / 2) / lens.scrollWidth;
    const y = (lens.scrollTop + lens.clientHeight / 2) / lens.scrollHeight;
    one("img", lens).style.width = `${100 * 2 ** slider.value}%`;
    lens.scrollTo(x * lens.scrollWidth - lens.clientWidth / 2, y * lens.scrollHeight - lens.clientHeight / 2);
  };
  slider.addEventListener("input", zoom);
  lens.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    const steps = { "+": 2, "=": 2, "-": -2 }[key];
    if (!steps || ctrlKey || metaKey) return;
    slider.stepUp(steps);
    zoom();
  });
  onDrag(lens, (down) => {
    const [x, y] = [lens.scrollLeft + down.clientX, lens.scrollTop + down.clientY];
    return { move: (event) => lens.scrollTo(x - event.clientX, y - event.clientY) };
  });
}

// Labels.

for (const form of all("[data-ticks]")) {
  const count = () => {
    const ticked = all(":checked", form).length;
    one("output", form).value = `${counted(ticked, "page")} ticked`;
    one("[data-pair]", form).disabled = ticked !== 2;
    // Without a writer among them there is nothing to confirm, so the name is asked for.
    one("[data-confirm]", form).formNoValidate = Boolean(one("[data-labelled]:checked", form));
  };
  form.addEventListener("change", count);
  addEventListener("pageshow", count);
  for (const button of all("[data-tick]", form)) {
    button.addEventListener("click", () => {
      const wanted = button.dataset.tick === "all";
      if (!wanted) all(":checked", form).at(-1).focus({ preventScroll: true }); // This button is about to be hidden.
      for (const tick of all("[type=checkbox]", form)) tick.checked = wanted;
      count();
    });
  }
  // Enter on a tick would press "Label" before a name is typed.
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.type !== "checkbox") return;
    event.preventDefault();
    form.elements.writer.focus();
  });
}

for (const input of all("[list=names]")) {
  const suggest = async () => {
    const like = input.value;
    const names = await (await fetch(`/labels/names?${new URLSearchParams({ like })}`)).json();
    if (like === input.value) one("#names").replaceChildren(...names.map((name) => new Option(name)));
  };
  input.addEventListener("focus", suggest);
  input.addEventListener("input", suggest);
}

addEventListener("submit", (event) => {
  const { sure } = event.submitter?.dataset ?? {};
  if (sure && !confirm(sure)) event.preventDefault();
  if (event.target.dataset.busy) event.submitter.textContent = event.target.dataset.busy;
});
// The second half of a double click would send a change again, or press what has taken its place.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});
one("[data-back]")?.addEventListener("click", () => history.back());

// Keeping one's place. A change loads the screen again, and this brings back the card, finding or
// form (a data-place) that was last used: at the same height, and with the focus.

const places = all("[data-place]");
let used;
for (const type of ["focusin", "click"]) {
  addEventListener(type, ({ target }) => (used = target.closest?.("[data-place]") ?? used));
}

addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (event.submitter?.formMethod === "get") return;
  const place = used ?? places.find((place) => place.getBoundingClientRect().top >= 0);
  if (!place) return;
  // Ticked pages may leave a filtered list. The page that follows them then stands in.
  const heir = places.slice(0, places.indexOf(place)).filter((place) => !one(":checked", place)).length;
  const { top } = place.getBoundingClientRect();
  sessionStorage.place = JSON.stringify({ screen: location.pathname + location.search, name: place.dataset.place, heir, top });
});

const left = JSON.parse(sessionStorage.place ?? "{}");
sessionStorage.removeItem("place");
if (left.screen === location.pathname + location.search && places.length) {
  const place = places.find(({ dataset }) => dataset.place === left.name) ?? places[left.heir] ?? places.at(-1);
  let moved = false;
  const scroll = () => moved || scrollBy(0, place.getBoundingClientRect().top - left.top);
  for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, () => (moved = true));
  const tick = one("[type=checkbox]", place);
  if (!tick) place.tabIndex = -1;
  (tick ?? place).focus({ preventScroll: true });
  scroll();
  addEventListener("load", scroll); // Pictures and parts above it change its height as they come.
  Promise.all(partsLoaded).then(scroll);
}
