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

// Finds a longest common subsequence, and maps each list's positions in it to the other's. A word that has only moved is not in it.
function commonPositions(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      lengths[i][j] = a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const common = [new Map(), new Map()];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) {
      common[0].set(i, j);
      common[1].set(j++, i++);
    } else if (lengths[i + 1][j] >= lengths[i][j + 1]) {
      i++;
    } else {
      j++;
    }
  }
  return common;
}

function markDifferences(words, others, common) {
  return words.flatMap((word, at) => {
    if (common.has(at)) {
      const partner = common.get(at);
      const space = word.slice(word.trimEnd().length);
      // Between two shared words, a space that the other text lacks is itself the difference.
      const spaceDiffers = space && word !== others[partner] && common.get(at + 1) === partner + 1;
      return spaceDiffers ? [word.trimEnd(), element("mark", {}, space)] : [word];
    }
    const endsStretch = common.has(at + 1) || at + 1 === words.length;
    return endsStretch && /\S $/.test(word) ? [element("mark", {}, word.slice(0, -1)), " "] : [element("mark", {}, word)];
  });
}

function describeSentence({ sentence, pair }, areEstimated) {
  const entry = (name, ...content) => [element("dt", {}, name), element("dd", { dir: "auto" }, ...content)];
  const words = pair.map(([text]) => wordsOf(text));
  const common = commonPositions(...words.map((own) => own.map((word) => word.trimEnd())));
  const translations = pair.flatMap(([, scores], side) => {
    const sign = areEstimated[side] ? "~" : "";
    // A metric on another set has no score for this sentence.
    const describe = (score, at) => `${data.translations.metrics[at]} ${sign}${withMinus(score.toFixed(2))}`;
    const figures = scores.flatMap((score, at) => (score === null ? [] : [describe(score, at)]));
    const note = element("small", { dir: "ltr" }, `(${figures.join(", ")})`);
    return entry("AB"[side], ...markDifferences(words[side], words[1 - side], common[side]), note);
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
  const areEstimated = held.map((key) => data.decodes[key].estimated);
  const parts = shown.length ? shown.map((own) => describeSentence(own, areEstimated)) : [paragraph(alike)];
  if (areEstimated.includes(true)) {
    const note = "~ estimated: that point was not decoded, and its text is the stored translation that its weights prefer.";
    parts.unshift(element("p", { className: "note" }, note));
  }
  return parts;
}
