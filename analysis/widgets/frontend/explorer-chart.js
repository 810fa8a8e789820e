// The upset explorer's chart: each model's score distribution, and the last run's intervals.

// The axis has two fixed ranges, so that more questions visibly narrow the curves.
const UPPER_AXIS = { min: 0.45, ticks: [0.5, 0.6, 0.7, 0.8, 0.9, 1] };
const FULL_AXIS = { min: -0.025, ticks: [0, 0.2, 0.4, 0.6, 0.8, 1] };
const Y = { label: 13, peak: 40, baseline: 148, ticks: 164, weak: 183, strong: 201, bottom: 212 };
const CAPTION_WIDTH = 88;
const LABEL_CHARACTER_WIDTH = 8;
const MAX_CURVE_POINTS = 32;

// The visible part of the score's pmf, as [score, probability] at even steps.
function sampleCurve(questionCount, accuracy) {
  const { minCount, pmf } = computeBinomialSupport(questionCount, accuracy);
  const peak = Math.max(...pmf);
  const isVisible = (probability) => probability > peak / 2000;
  const firstIndex = Math.max(0, pmf.findIndex(isVisible) - 1);
  const lastIndex = Math.min(pmf.length - 1, pmf.findLastIndex(isVisible) + 1);
  const step = Math.ceil((lastIndex - firstIndex) / MAX_CURVE_POINTS);
  const points = [];
  for (let index = firstIndex; index <= lastIndex; index += step) {
    points.push([(minCount + index) / questionCount, pmf[index]]);
  }
  return { peak, points };
}

// The path data, without its first command, of a Catmull-Rom spline through `points`.
function buildSplinePath(points) {
  const getPoint = (index) => points[clamp(index, 0, points.length - 1)];
  const getControlPoint = (index, direction) =>
    [0, 1].map((axis) => {
      const tangent = getPoint(index + 1)[axis] - getPoint(index - 1)[axis];
      return getPoint(index)[axis] + (direction * tangent) / 6;
    });
  const segments = points
    .slice(1)
    .map((end, index) => `C${getControlPoint(index, 1)} ${getControlPoint(index + 1, -1)} ${end}`);
  return `${points[0]}${segments.join("")}`;
}

// The chart's SVG elements. `lastRun` is undefined before the first run.
function createChartElements(width, settings, lastRun) {
  const { questionCount, weak, strong } = settings;
  const visibleHalfWidth = 1.5 * computeNormalHalfWidth(weak, questionCount);
  const axis =
    weak - visibleHalfWidth > UPPER_AXIS.min && questionCount >= 30 ? UPPER_AXIS : FULL_AXIS;
  const toX = (score) => ((score - axis.min) / (1 - axis.min)) * (width - 18);
  const getInterval = (role) => computeWilsonInterval(lastRun[role] / questionCount, questionCount);
  const curves = {
    weak: sampleCurve(questionCount, weak),
    strong: sampleCurve(questionCount, strong),
  };
  const maxPeak = Math.max(curves.weak.peak, curves.strong.peak);
  const formatLabel = (name, accuracy) =>
    `${name}, ${width < 440 ? "" : "truly "}${Number(toPoints(accuracy).toFixed(2))}%`;
  const weakLabel = formatLabel("Weaker", weak);
  const strongLabel = formatLabel("Stronger", strong);
  // The labels meet at most, and stay inside the chart.
  const clampLabelX = (accuracy) =>
    clamp(
      toX(accuracy),
      LABEL_CHARACTER_WIDTH * weakLabel.length,
      width - LABEL_CHARACTER_WIDTH * strongLabel.length,
    );

  function createTick(score) {
    return [
      createSvgPath("wm-axis", `M${toX(score)},${Y.baseline}v4`),
      createSvgText(toX(score), Y.ticks, "middle", `${toPoints(score)}%`),
    ];
  }

  function createRunMarker(role) {
    const [lowerBound, upperBound] = getInterval(role);
    const cx = Math.max(0, toX(lastRun[role] / questionCount));
    return [
      createSvgPath("wm-interval", `M${toX(lowerBound)},${Y[role]}H${toX(upperBound)}`),
      createSvgElement("circle", { cx, cy: Y[role], r: questionCount > 2000 ? 3 : 4.5 }),
    ];
  }

  function createModelGroup(role, label) {
    const points = curves[role].points.map(([score, probability]) => [
      toX(score),
      Y.baseline - (probability * (Y.baseline - Y.peak)) / maxPeak,
    ]);
    const spline = buildSplinePath(points);
    const x = toX(settings[role]);
    const markerPath = `M${x},${Y.label + 6}V${Y.baseline}M${x},${Y.ticks + 7}V${Y.bottom}`;
    return createSvgElement(
      "g",
      { class: `wm-${role}` },
      createSvgPath("wm-area", `M${points[0][0]},${Y.baseline}L${spline}V${Y.baseline}Z`),
      createSvgPath("wm-curve", `M${spline}`),
      createSvgPath("wm-true-accuracy", markerPath),
      label,
      ...(lastRun ? createRunMarker(role) : []),
    );
  }

  // A caption at the first edge of `anchors` where it overlaps none of `scores`, if there is one.
  function createCaption(lines, y, anchors, scores) {
    const isClear = {
      start: toX(Math.min(...scores)) > CAPTION_WIDTH,
      end: toX(Math.max(...scores)) < width - CAPTION_WIDTH,
    };
    const anchor = anchors.find((candidate) => isClear[candidate]);
    if (!anchor) return [];
    const x = anchor === "start" ? 0 : width;
    return lines.map((line, index) => createSvgText(x, y + 15 * index, anchor, line));
  }

  const tallScores = [...curves.weak.points, ...curves.strong.points]
    .filter(([, probability]) => probability > maxPeak / 2)
    .map(([score]) => score);
  const runScores = lastRun ? ["weak", "strong"].flatMap(getInterval) : [];
  const runCaption = lastRun ? ["Last run,", "95% intervals"] : ["Scores will", "land here"];
  return [
    createSvgPath("wm-axis", `M0,${Y.baseline}H${width}`),
    ...axis.ticks.flatMap(createTick),
    ...createCaption(
      ["How likely", "each score is"],
      Y.peak + 10,
      ["start", "end"],
      [weak, strong, ...tallScores],
    ),
    createModelGroup("weak", createSvgText(clampLabelX(weak) - 6, Y.label, "end", weakLabel)),
    createModelGroup(
      "strong",
      createSvgText(clampLabelX(strong) + 6, Y.label, "start", strongLabel),
    ),
    ...createCaption(runCaption, Y.weak + 5, ["end", "start"], [weak, strong, ...runScores]),
  ];
}
