// Measurements of a rendered page. Each returns a list of faults, which is empty for a good page.
const inspections = {
  // The text of each table cell that lies outside the cell, a clipping ancestor or the viewport.
  findClippedCells() {
    const faults = [];
    const range = document.createRange();
    const cellSelector = "th, td, [role=cell], [role=rowheader]";
    for (const cell of document.querySelectorAll(cellSelector)) {
      const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
      if (!cell.checkVisibility()) continue;
      const boxes = [{ left: 0, right: innerWidth }, cell.getBoundingClientRect()];
      for (let parent = cell.parentElement; parent; parent = parent.parentElement) {
        if (getComputedStyle(parent).overflowX !== "visible")
          boxes.push(parent.getBoundingClientRect());
      }
      while (walker.nextNode()) {
        range.selectNode(walker.currentNode);
        const { left, right, width } = range.getBoundingClientRect();
        const isOutside = (box) => left < box.left - 1 || right > box.right + 1;
        const { data: text, parentElement: element } = walker.currentNode;
        const isVisible = width > 0 && element.checkVisibility({ opacityProperty: true });
        if (isVisible && text.trim() && boxes.some(isOutside)) faults.push(text);
      }
    }
    return faults;
  },

  // Each style of visible text whose contrast is under 4.5 to 1, by WCAG 2's formula.
  findLowContrastText() {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

    function computeLuminance(layers) {
      for (const [color, opacity] of [["white", 1], ...layers]) {
        Object.assign(canvas, { fillStyle: color, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
      }
      const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
        .map((byte) => byte / 255)
        .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    }

    const statesByElement = new Map([[null, { backgrounds: [], opacity: 1 }]]);
    function getState(element) {
      if (!statesByElement.has(element)) {
        const parent = getState(element.parentElement);
        const { backgroundColor, opacity } = getComputedStyle(element);
        const layers = backgroundColor === "rgba(0, 0, 0, 0)" ? [] : [[backgroundColor, 1]];
        statesByElement.set(element, {
          backgrounds: [...parent.backgrounds, ...layers],
          opacity: parent.opacity * opacity,
        });
      }
      return statesByElement.get(element);
    }

    const faults = [];
    const checkedStyles = new Set();
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const { data: text, parentElement: element } = walker.currentNode;
      const isVisible = element.checkVisibility({
        opacityProperty: true,
        visibilityProperty: true,
      });
      if (!text.trim() || !isVisible || element.closest(":disabled")) continue;
      const { backgrounds, opacity } = getState(element);
      const { color, fill } = getComputedStyle(element);
      const layers = [...backgrounds, [element instanceof SVGElement ? fill : color, opacity]];
      if (checkedStyles.has(String(layers))) continue;
      checkedStyles.add(String(layers));
      const luminances = [layers, backgrounds].map((stack) => computeLuminance(stack) + 0.05);
      const ratio = Math.max(...luminances) / Math.min(...luminances);
      if (ratio < 4.5)
        faults.push(`${ratio.toFixed(2)}: ${element.outerHTML.slice(0, 90)} ${layers.slice(-2)}`);
    }
    return faults;
  },
};
