// <table data-sortable>: a heading sorts each tbody by its column, using a cell's data-sort or its text.
for (const table of document.querySelectorAll("table[data-sortable]")) {
  const headings = [...[...table.tHead.rows].at(-1).cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const key = (row) => row.cells[column].dataset.sort ?? row.cells[column].textContent.trim();
      const blank = (text) => text === "" || text === "n/a";
      const compare = (a, b) => blank(a) - blank(b) || sign * (a - b || a.localeCompare(b));
      for (const body of table.tBodies) {
        body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b))));
      }
    };
  });
}

// <input data-filter="SELECTOR">: keeps the rows whose heading, or else whose text, holds any word typed.
for (const input of document.querySelectorAll("input[data-filter]")) {
  input.oninput = () => {
    const words = input.value.toLowerCase().match(/\S+/g) ?? [""];
    for (const row of document.querySelectorAll(`${input.dataset.filter} tbody tr`)) {
      const text = (row.querySelector("th") ?? row).textContent.toLowerCase();
      row.hidden = !words.some((word) => text.includes(word));
    }
  };
}

// <select data-switch="SELECTOR">: option n shows the nth of those elements.
for (const select of document.querySelectorAll("select[data-switch]")) {
  const panels = document.querySelectorAll(select.dataset.switch);
  select.onchange = () => panels.forEach((panel, n) => (panel.hidden = n !== select.selectedIndex));
  select.onchange();
}
