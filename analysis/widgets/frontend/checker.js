// "Check a gap": the inputs, the verdict and the chart. checker-statistics.js has the formulas.

const TEMPLATE = `
<div class="wm-widget wm-checker" role="group" aria-label="Check a gap">
  <div class="wm-inputs">
    <label>One score<input name="a" inputmode="text" autocomplete="off"></label>
    <label>The other<input name="b" inputmode="text" autocomplete="off"></label>
    <label>Questions<input name="n" inputmode="numeric" autocomplete="off"></label>
    <label>Or a benchmark<select><option value="">Other</option></select></label>
  </div>
  <div class="wm-section" role="status" data-readout="verdict"></div>
  <svg role="img" aria-label="The p-value for each number of questions on which the models disagree"></svg>
</div>`;

const CURVE_SEGMENT_COUNT = 80;
const PLOT_AREA = { left: 36, top: 22, bottom: 150 };

// Adds decimals until the rounded value is on the same side of ALPHA as `pvalue`.
function formatPvalue(pvalue) {
  if (pvalue < 0.001) return "< 0.001";
  const isMisleading = (rounded) => rounded === ALPHA || rounded < ALPHA !== pvalue < ALPHA;
  let decimals = pvalue >= 0.1 ? 2 : 3;
  while (decimals < 12 && isMisleading(Number(formatFixed(pvalue, decimals)))) decimals++;
  return formatFixed(pvalue, decimals);
}

const formatPvalueEquation = (pvalue) => `p ${pvalue < 0.001 ? "" : "= "}${formatPvalue(pvalue)}`;

// Returns the three lines of `summarize_gap`, before any caveat.
function formatConclusion(subject, questionCount, test) {
  const { lead, minPvalue, maxPvalue, isSignificant } = test;
  if (isSignificant === true) {
    return [
      `${subject} is a significant difference.`,
      `That holds however the answers overlap (at worst ${formatPvalueEquation(maxPvalue)}).`,
      "Check that both scores come from the same questions and prompts.",
    ];
  }
  if (isSignificant === false) {
    return [
      `${subject} is not a significant difference.`,
      `That holds however the answers overlap (at best ${formatPvalueEquation(minPvalue)}).`,
      "To tell the models apart, use more questions.",
    ];
  }
  const discordantCount = lead + 2 * findMaxSignificantLossCount(test);
  return [
    `It depends: ${subject} is significant only if the models disagree on at most ` +
      `${formatInteger(discordantCount)} (${formatProportion(discordantCount / questionCount)}).`,
    `With a lead of ${formatInteger(lead)}, p ranges from ` +
      `${formatPvalue(minPvalue).replace("<", "under")} to ${formatPvalue(maxPvalue)}.`,
    "To settle it, get both models' per-question results and use compare.",
  ];
}

function formatVerdict(scoreA, scoreB, questionCount, test) {
  const size = formatCount(questionCount, "question");
  const subject = `${scoreA.text} against ${scoreB.text} on ${size}`;
  const [decision, reason, action] = formatConclusion(subject, questionCount, test);
  const caveats = [];
  const unattainableScores = [scoreA, scoreB].filter(({ isAttainable }) => !isAttainable);
  if (unattainableScores.length) {
    const labels = [...new Set(unattainableScores.map(({ text }) => text))];
    caveats.push(
      `Check the size: ${size} cannot give ${labels.join(" and ")}, except as an average over runs or subjects.`,
    );
  }
  const extremeTests = [
    testTotals(scoreA.minCount, scoreB.maxCount, questionCount),
    testTotals(scoreA.maxCount, scoreB.minCount, questionCount),
  ];
  if (extremeTests.some(({ isSignificant }) => isSignificant !== test.isSignificant)) {
    caveats.push("Get the exact counts: others that round to these scores change the answer.");
  }
  return [decision, reason, caveats[0] ?? action].join(" ");
}

function createChartElements(width, test) {
  const { lead, maxLossCount, maxPvalue, isSignificant } = test;
  const { left, top, bottom } = PLOT_AREA;
  const right = width - 8;
  const yMax = Math.max(2 * ALPHA, maxPvalue);
  const toX = (lossCount) =>
    left + (right - left) * (maxLossCount ? lossCount / maxLossCount : 0.5);
  const toY = (pvalue) => bottom - ((bottom - top) * pvalue) / yMax;
  const lossCounts = Array.from({ length: CURVE_SEGMENT_COUNT + 1 }, (_, index) =>
    Math.round((index * maxLossCount) / CURVE_SEGMENT_COUNT),
  );
  const points = [...new Set(lossCounts)].map(
    (count) => `${toX(count)},${toY(computeMcnemarPvalue(lead, count))}`,
  );
  let shadingRight = isSignificant ? right : left;
  if (isSignificant === null) shadingRight = toX(findMaxSignificantLossCount(test));
  const xTickLabels = [
    createSvgText(toX(0), bottom + 15, maxLossCount ? "start" : "middle", formatInteger(lead)),
  ];
  if (maxLossCount) {
    xTickLabels.push(
      createSvgText(right, bottom + 15, "end", formatInteger(lead + 2 * maxLossCount)),
    );
  }
  return [
    createSvgElement("rect", { x: left, y: top, width: shadingRight - left, height: bottom - top }),
    createSvgPath("wm-axis", `M${left},${bottom}H${right}`),
    createSvgElement("path", {
      class: "wm-axis",
      "stroke-dasharray": 4,
      d: `M${left},${toY(ALPHA)}H${right}`,
    }),
    createSvgPath("wm-p", `M${points[0]}L${points.join(" ")}`),
    createSvgText(0, 12, "start", "p-value. Where it is shaded, the gap is significant."),
    createSvgText(left - 5, toY(ALPHA) + 4, "end", ALPHA),
    createSvgText(left - 5, top + 9, "end", formatFixed(yMax, 2)),
    ...xTickLabels,
    createSvgText(
      (left + right) / 2,
      bottom + 32,
      "middle",
      "Questions on which the models disagree",
    ),
  ];
}

async function render({ model, el }) {
  const benchmarkSizes = await decodePayload(model);
  const { root, query, setReadout } = mountView(el, TEMPLATE);
  const chart = query("svg");
  const benchmarkSelect = query("select");
  const inputs = [...root.querySelectorAll("input")];
  const isStaticPage = el.classList.contains("wm-host"); // a notebook's URL is not ours to change
  const urlParameters = new URLSearchParams(isStaticPage ? location.search : "");
  benchmarkSelect.append(
    ...Object.entries(benchmarkSizes).map(([name, size]) => new Option(name, size)),
  );

  function updateView() {
    const questionCount = parseQuestionCount(model.get("n"));
    benchmarkSelect.value = Object.values(benchmarkSizes).includes(questionCount)
      ? questionCount
      : "";
    chart.replaceChildren();
    try {
      const [scoreA, scoreB] = parseScores([model.get("a"), model.get("b")], questionCount);
      const test = testTotals(scoreA.count, scoreB.count, questionCount);
      setReadout("verdict", formatVerdict(scoreA, scoreB, questionCount, test));
      chart.append(...createChartElements(Math.max(chart.clientWidth, 200), test));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      setReadout("verdict", error.message);
    }
  }

  function setTrait(trait, value) {
    model.set(trait, value);
    model.save_changes();
    const parameters = new URLSearchParams(inputs.map(({ name }) => [name, model.get(name)]));
    if (isStaticPage) history.replaceState(null, "", `?${parameters}`);
  }

  for (const input of inputs) {
    const trait = input.name;
    model.set(trait, urlParameters.get(trait) ?? model.get(trait));
    input.value = model.get(trait);
    input.addEventListener("input", () => setTrait(trait, input.value));
    model.on(`change:${trait}`, () => {
      input.value = model.get(trait);
      updateView();
    });
  }
  benchmarkSelect.addEventListener("change", () => {
    if (benchmarkSelect.value) setTrait("n", benchmarkSelect.value);
  });
  const resizeObserver = new ResizeObserver(updateView);
  resizeObserver.observe(chart);
  updateView();
  return () => resizeObserver.disconnect();
}

export default { render };
