// The reviewer's verdicts: by keyboard or mouse, kept across a reload, and saved as the sheet.
(() => {
  const byId = (id) => document.getElementById(id);
  const { rows, classes, key } = JSON.parse(byId("state").textContent);
  const cards = [...document.querySelectorAll(".card")];
  const names = [...byId("filter").options].slice(1).map((option) => option.text);
  const KEYED = 9;
  let verdicts = {};
  let current = cards[0];
  let isKept = true;

  // A browser may forbid storage for local files.
  function withStorage(use) {
    try {
      use(localStorage);
    } catch {
      isKept = false;
    }
  }

  function load() {
    withStorage((storage) => (verdicts = JSON.parse(storage.getItem(key)) ?? {}));
  }

  function show() {
    cards.forEach((card, row) => {
      const verdict = verdicts[row] ?? "";
      card.classList.toggle("done", verdict !== "");
      card.querySelector("select").value = verdict;
      card.querySelectorAll("button").forEach((button) => {
        button.setAttribute("aria-pressed", button.value === verdict);
      });
    });
    const warning = isKept ? "" : ". This browser keeps nothing: download before you leave.";
    byId("progress").textContent = `${Object.keys(verdicts).length} of ${cards.length} checked${warning}`;
  }

  function decide(card, verdict) {
    // Another tab may have added some.
    if (isKept) load();
    if (verdict === "") delete verdicts[cards.indexOf(card)];
    else verdicts[cards.indexOf(card)] = verdict;
    withStorage((storage) => storage.setItem(key, JSON.stringify(verdicts)));
    show();
  }

  function goTo(card) {
    if (!card) return;
    current = card;
    card.focus({ preventScroll: true });
    card.scrollIntoView({ block: "start" });
  }

  function step(by) {
    const shown = cards.filter((card) => !card.hidden);
    goTo(shown[shown.indexOf(current) + by]);
  }

  for (const card of cards) {
    const place = card.querySelector(".verdict");
    names.slice(0, KEYED).forEach((name, number) => {
      const button = Object.assign(document.createElement("button"), { type: "button", value: number });
      button.append(Object.assign(document.createElement("kbd"), { textContent: number + 1 }), ` ${name}`);
      button.addEventListener("click", () => decide(card, button.value));
      place.append(button, " ");
    });
    const list = document.createElement("select");
    list.setAttribute("aria-label", "Verdict");
    list.append(new Option("(open)", ""), ...names.map((name, number) => new Option(name, number)));
    list.addEventListener("change", () => decide(card, list.value));
    place.append(list);
    card.addEventListener("focusin", () => (current = card));
  }

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || current.hidden) return;
    if (event.target.matches("select")) {
      if (event.key === "Escape") goTo(current);
      return;
    }
    const pressed = event.key.toLowerCase();
    const byDigit = /^[1-9]$/.test(pressed) && pressed <= names.length ? String(pressed - 1) : "";
    const verdict = { y: current.dataset.given, s: current.dataset.suggested }[pressed] ?? byDigit;
    if (verdict !== "") {
      decide(current, verdict);
      step(1);
    } else if (pressed === "x") decide(current, "");
    else if (pressed === "j") step(1);
    else if (pressed === "k") step(-1);
    else if (pressed === "/") current.querySelector("select").focus();
    else return;
    event.preventDefault();
  });

  byId("filter").addEventListener("change", ({ target }) => {
    cards.forEach((card) => (card.hidden = target.value !== "" && card.dataset.given !== target.value));
    goTo(cards.find((card) => !card.hidden));
  });

  byId("download").addEventListener("click", () => {
    const column = rows[0].indexOf("verdict");
    const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
    const lines = rows.map((cells, row) => {
      const filled = (cell, at) => (row && at === column ? (classes[verdicts[row - 1]] ?? "") : cell);
      return cells.map(filled).map(quoted).join(",");
    });
    const file = new Blob([lines.join("\n"), "\n"], { type: "text/csv" });
    const link = { href: URL.createObjectURL(file), download: `verdicts-${key.slice(-6)}.csv` };
    Object.assign(document.createElement("a"), link).click();
  });

  load();
  show();
  // After a reload, a key must not overwrite the first verdict.
  current = cards.find((card) => !card.classList.contains("done")) ?? current;
  current.focus({ preventScroll: current === cards[0] });
})();
