// Fits every table to its container: by breaking long names if that is enough, and otherwise by
// stacking each row. It measures the rendered table, so it needs to know nothing of its source.
document.addEventListener("DOMContentLoaded", () => {
  const LONG_WORD = /\S{20}/;
  const MAX_NARROW_WIDTH = 560; // pixels
  const MAX_NARROW_ROW_LENGTH = 70; // characters; in a narrow table, longer rows are hard to read

  // Copies the headings to the cells, where the style sheet displays them in a stacked row.
  function annotateCells(table) {
    const headingCells = [...(table.tHead?.rows ?? [])].at(-1)?.cells ?? [];
    const headings = [...headingCells].flatMap((cell) =>
      Array(cell.colSpan).fill(cell.textContent.trim()),
    );
    for (const row of table.querySelectorAll("tbody tr")) {
      let columnIndex = 0;
      for (const cell of row.cells) {
        const text = cell.textContent.trim();
        const isRowTitle = columnIndex === 0 && /\p{L}/u.test(text);
        cell.classList.toggle("wm-row-title", isRowTitle);
        cell.classList.toggle("wm-long-word", LONG_WORD.test(text));
        if (!isRowTitle && text && headings[columnIndex])
          cell.dataset.label = headings[columnIndex];
        columnIndex += cell.colSpan;
      }
    }
  }

  function hasCrampedText(table) {
    const isLong = (row) => row.textContent.replace(/\s+/g, " ").length > MAX_NARROW_ROW_LENGTH;
    const isNarrow = table.parentElement.clientWidth <= MAX_NARROW_WIDTH;
    return isNarrow && [...table.querySelectorAll("tbody tr")].some(isLong);
  }

  function fitTable(table) {
    const isOverflowing = () =>
      [table, table.parentElement].some((element) => element.scrollWidth > element.clientWidth);
    table.dataset.layout = "columns";
    if (isOverflowing()) table.dataset.layout = "wrapped";
    if (isOverflowing() || hasCrampedText(table)) table.dataset.layout = "stacked";
  }

  for (const table of document.querySelectorAll(".bd-article table")) {
    let fittedWidth = 0;
    annotateCells(table);
    fitTable(table);
    // Deferred, since a change of size inside the callback is reported as an error.
    new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width !== fittedWidth) requestAnimationFrame(() => fitTable(table));
      fittedWidth = contentRect.width;
    }).observe(table.parentElement);
  }
});
