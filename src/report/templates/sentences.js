// The sentences on which the two held points differ most.
const SENTENCES_SHOWN = 10;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

// Each with the space after it. This also splits scripts that are written without spaces.
function wordsOf(text) {
  const words = [];
  for (const { segment } of segmenter.segment(`${text} `)) {
    words.push(words.length && !segment.trim() ? words.pop() + segment : segment);
  }
  return words;
}

// For both lists, the positions of a longest common subsequence. A word that has only moved is not in it.
function commonPositions(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      lengths[i][j] = a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const common = [new Set(), new Set()];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) {
      common[0].add(i++);
      common[1].add(j++);
    } else if (lengths[i + 1][j] >= lengths[i][j + 1]) {
      i++;
    } else {
      j++;
    }
  }
  return common;
}

function markDifferences(words, common) {
  return words.flatMap((word, at) => {
    if (common.has(at)) {
      return [word];
    }
    const endsStretch = common.has(at + 1) || at + 1 === words.length;
    return endsStretch && /\S $/.test(word) ? [element("mark", {}, word.slice(0, -1)), " "] : [element("mark", {}, word)];
  });
}

function describeSentence({ sentence, pair }) {
  const entry = (name, ...content) => [element("dt", {}, name), element("dd", { dir: "auto" }, ...content)];
  const words = pair.map(([text]) => wordsOf(text));
  const common = commonPositions(...words);
  const translations = pair.flatMap(([, scores], side) => {
    // A metric on another set has no score for this sentence.
    const describe = (score, at) => `${data.translations.metrics[at]} ${withMinus(score.toFixed(2))}`;
    const figures = scores.flatMap((score, at) => (score === null ? [] : [describe(score, at)]));
    const note = element("small", { dir: "ltr" }, `(${figures.join(", ")})`);
    return entry("AB"[side], ...markDifferences(words[side], common[side]), note);
  });
  const given = [...entry(`line ${sentence.line}`, sentence.source), ...entry("reference", sentence.reference ?? "")];
  return element("dl", {}, ...given, ...translations);
}

function compareSentences(held) {
  if (!data.translations) {
    return [paragraph("The scores of single sentences are not stored, so there is nothing to compare.")];
  }
  const { keys, shares, sentences, is_whole } = data.translations;
  const absent = held.find((key) => !keys.includes(key));
  if (absent) {
    const why = "With this many decodes, the page holds the sentences of each run's start and frontier only";
    return [paragraph(`${why}, and not those of ${data.decodes[absent].label}.`)];
  }
  const positions = held.map((key) => keys.indexOf(key));
  const compared = sentences.map((sentence) => {
    const pair = positions.map((position) => sentence.variants[sentence.chosen[position]]);
    const gap = shares.reduce((sum, share, at) => sum + share * Math.abs(pair[0][1][at] - pair[1][1][at]), 0);
    return { sentence, pair, gap };
  });
  const shown = compared.filter(({ gap }) => gap > 0).sort((a, b) => b.gap - a.gap).slice(0, SENTENCES_SHOWN);
  const alike = `These two score alike on every sentence${is_whole ? "" : " that the page holds"}.`;
  return shown.length ? shown.map(describeSentence) : [paragraph(alike)];
}
