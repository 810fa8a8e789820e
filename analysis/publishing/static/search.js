// The search page. searchindex.js, which search.py writes, defines SEARCH_INDEX and Stemmer.
// Pages are ranked by BM25F (Robertson and Zaragoza 2009), and each must contain every term.
(() => {
  const FIELD_WEIGHTS = { heading: 5, text: 1, details: 0.1 };
  const SATURATION = 1.2; // BM25's k1
  const LENGTH_NORMALIZATION = 0.75; // BM25's b
  const TITLE_BONUS = 2; // outside the saturation, so that no count of matches outweighs a title
  const PREFIX_WEIGHT = 0.3;
  const MIN_PREFIX_LENGTH = 3;
  const SNIPPET = { charactersBefore: 70, length: 220 };
  const WORD = /[\p{L}\p{N}]+/gu;
  const WORD_START = "(?<![\\p{L}\\p{N}])";
  const WORD_END = "(?![\\p{L}\\p{N}])";

  const { pages, stopwords } = SEARCH_INDEX;
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const compilePattern = (source) => new RegExp(source, "giu");
  const getTitles = ({ fileName, contentsTitle, title }) =>
    [fileName, contentsTitle, title].join("\n");
  const measureLength = ({ sections }) => sum(sections.map(({ text }) => text.length));
  const meanLength = sum(pages.map(measureLength)) / pages.length;

  const stemmer = new Stemmer();
  const allText = pages.flatMap((page) => [
    getTitles(page),
    ...page.sections.flatMap(({ heading, text, details }) => [heading, text, details]),
  ]);
  const vocabulary = new Set(allText.join(" ").toLowerCase().match(WORD));
  const wordsByStem = Map.groupBy(vocabulary, (word) => stemmer.stemWord(word));

  // A pattern for `token` in any inflection. A token with punctuation, such as Qwen3-4B, 71.8 or
  // --margin, is matched literally.
  function buildTokenPattern(token) {
    const inflections = /^\p{L}+$/u.test(token) ? wordsByStem.get(stemmer.stemWord(token)) : null;
    return `(?:${(inflections ?? [escapePattern(token)]).join("|")})`;
  }

  // A term is a list of patterns, and a match counts the weight of each one that it satisfies.
  function buildWordTerm(token) {
    const term = [{ source: WORD_START + buildTokenPattern(token) + WORD_END, weight: 1 }];
    if (token.length >= MIN_PREFIX_LENGTH) {
      term.push({ source: `${WORD_START}${escapePattern(token)}\\p{L}+`, weight: PREFIX_WEIGHT });
    }
    return term;
  }

  function buildPhraseTerm(tokens) {
    const phrase = tokens.map(buildTokenPattern).join("[ -]");
    return [{ source: WORD_START + phrase + WORD_END, weight: 1 }];
  }

  // The terms that a page must contain, and those that only raise its score.
  function parseQuery(query) {
    const tokens = query
      .toLowerCase()
      .split(/\s+/)
      .map((token) => token.replace(/^["'“‘(]+|["'”’).,:;?!]+$/g, ""))
      .filter(Boolean);
    const keywords = tokens.filter((token) => !stopwords.includes(token));
    return {
      requiredTerms: (keywords.length ? keywords : tokens).map(buildWordTerm),
      optionalTerms: tokens.length > 1 ? [buildPhraseTerm(tokens)] : [],
    };
  }

  // Each page's score for `term`, and that of each of its sections.
  function scoreTerm(term) {
    const patterns = term.map(({ source, weight }) => [compilePattern(source), weight]);
    const countMatches = (text) =>
      sum(patterns.map(([pattern, weight]) => weight * (text.match(pattern)?.length ?? 0)));
    const countInSection = (section) =>
      sum(
        Object.entries(FIELD_WEIGHTS).map(([name, weight]) => weight * countMatches(section[name])),
      );
    const saturate = (count) => count / (count + SATURATION);
    const pageScores = pages.map((page) => {
      const sectionCounts = page.sections.map(countInSection);
      const lengthFactor = 1 + LENGTH_NORMALIZATION * (measureLength(page) / meanLength - 1);
      const titleScore = TITLE_BONUS * Math.min(1, countMatches(getTitles(page)));
      return {
        page: saturate(sum(sectionCounts) / lengthFactor) + titleScore,
        sections: sectionCounts.map(saturate),
      };
    });
    const matchCount = pageScores.filter(({ page }) => page > 0).length;
    const idf = Math.log(1 + (pages.length - matchCount + 0.5) / (matchCount + 0.5));
    return { idf, pageScores };
  }

  // The matching pages, best first, each with its best section.
  function rankPages({ requiredTerms, optionalTerms }) {
    const requiredScores = requiredTerms.map(scoreTerm);
    const termScores = [...requiredScores, ...optionalTerms.map(scoreTerm)];
    const results = pages.flatMap((page, pageIndex) => {
      if (requiredScores.some(({ pageScores }) => pageScores[pageIndex].page === 0)) return [];
      const sumOverTerms = (getScore) =>
        sum(termScores.map(({ idf, pageScores }) => idf * getScore(pageScores[pageIndex])));
      const sectionScores = page.sections.map((_, index) =>
        sumOverTerms(({ sections }) => sections[index]),
      );
      const section = page.sections[sectionScores.indexOf(Math.max(...sectionScores))];
      return { page, section, score: sumOverTerms((scores) => scores.page) };
    });
    return results.sort((a, b) => b.score - a.score);
  }

  function createElement(tagName, properties, ...children) {
    const element = Object.assign(document.createElement(tagName), properties);
    element.append(...children);
    return element;
  }

  // The text around the first match of `pattern`, which has one group, with each match marked.
  function createSnippet({ text, details }, pattern) {
    const source = [text, details].find((candidate) => candidate.search(pattern) >= 0) ?? text;
    const start = source.lastIndexOf(" ", source.search(pattern) - SNIPPET.charactersBefore) + 1;
    const end = `${source} `.indexOf(" ", Math.min(source.length, start + SNIPPET.length));
    const excerpt = `${start ? "… " : ""}${source.slice(start, end)}${end < source.length ? " …" : ""}`;
    const parts = excerpt.split(pattern);
    const nodes = parts.map((part, index) => (index % 2 ? createElement("mark", {}, part) : part));
    return createElement("p", {}, ...nodes);
  }

  function createResultItem({ page, section }, pattern) {
    const isSubsection = section !== page.sections[0];
    const href = isSubsection ? `${page.url}#${section.anchor}` : page.url;
    const titles = new Set([page.contentsTitle || page.title, section.heading]);
    const link = createElement("a", { href }, [...titles].join(" › "));
    return createElement("li", {}, link, createSnippet(section, pattern));
  }

  function showResults(query) {
    const terms = parseQuery(query);
    if (terms.requiredTerms.length === 0) return;
    const results = rankPages(terms);
    const sources = terms.requiredTerms.flat().map(({ source }) => source);
    const pattern = compilePattern(`(${sources.join("|")})`);
    const subject = results.length === 1 ? "1 page contains" : `${results.length} pages contain`;
    document.querySelector("#search-status").textContent = `${subject} “${query}”.`;
    document
      .querySelector("#search-results")
      .replaceChildren(...results.map((result) => createResultItem(result, pattern)));
  }

  const query = new URLSearchParams(location.search).get("q") ?? "";
  const input = document.querySelector(".bd-search-container input");
  input.value = query;
  input.focus();
  showResults(query);
})();
