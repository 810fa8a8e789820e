// Parsing and formatting of numbers, for the widgets that take typed input.

const MAX_QUESTION_COUNT = 1e6;
const NUMBER_PATTERN = /^(?=[.,]?\d)(\d*)[.,]?(\d*)(?:[eE]([-+]?\d\d?))? ?(%?)$/;
const GROUP_SEPARATOR = /(\d)[,.'’ ](?=\d{3}\b)/g;
const GROUPED_INTEGER_PATTERN = /^[1-9]\d{0,2}(\D\d{3})+([.,]0{1,2})?$/;

class InputError extends Error {}

// Returns NaN unless `text` is an unsigned number, with a decimal point or a decimal comma.
const parseDecimal = (text) => (NUMBER_PATTERN.test(text) ? Number(text.replace(",", ".")) : NaN);

// Returns NaN unless `input` is a number, with or without thousands separators.
function parseQuestionCount(input) {
  const text = input.trim();
  return parseDecimal(
    GROUPED_INTEGER_PATTERN.test(text) ? text.replace(GROUP_SEPARATOR, "$1") : text,
  );
}

function validateQuestionCount(questionCount) {
  if (!Number.isInteger(questionCount) || questionCount < 1 || questionCount > MAX_QUESTION_COUNT) {
    throw new InputError(
      `Type a whole number of questions, from 1 to ${formatInteger(MAX_QUESTION_COUNT)}.`,
    );
  }
  return questionCount;
}

// A value that rounds to 0% or to 100% is given as a bound, unless it is 1.
function formatProportion(proportion) {
  const percent = formatFixed(100 * proportion, 1);
  if (percent === "0.0") return "<0.1%";
  return percent === "100.0" && proportion < 1 ? ">99.9%" : `${percent}%`;
}
