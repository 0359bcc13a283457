
const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/;

/** A marker's number or category: null where it is missing, and NaN where it is no number. */
function read(input, given) {
  const text = String(given ?? "").trim().toLowerCase();
  if (input.levels) return new Map(input.levels).get(text) ?? null;
  if (text === "" || Number.isNaN(given)) return null;
  return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : NaN;
}

/** Gives a function that computes an expression of the model file for this patient. */
function evaluator(patient, defined) {
  const raw = new Map(), values = new Map();
  for (const input of MODEL.inputs) {
    if (!Object.hasOwn(patient, input.name)) throw new Error(`${input.name} is absent.`);
    raw.set(input.name, read(input, patient[input.name]));
    if (Number.isNaN(raw.get(input.name))) throw new Error(`${input.name} must be a number.`);
    values.set(input.name, raw.get(input.name) ?? input.fill);
  }
  const compute = (node) => {
    if (typeof node === "number") return node;
    if (typeof node === "string") return values.get(node);
    if (Array.isArray(node)) {
      const operator = OPERATORS[node[0]], parts = node.slice(1).map(compute);
      return operator.length === 2 ? parts.reduce((a, b) => operator(a, b)) : operator(...parts);
    }
    if ("defined" in node) return defined.get(node.defined);
    return Number("missing" in node ? raw.get(node.missing) === null : values.get(node.marker) === node.is);
  };
  for (const input of MODEL.inputs) values.set(input.name, compute(input.prepared));
  for (const [name, node] of MODEL.definitions) defined.set(name, compute(node));
  return compute;
}

/** The scores, each class's risk and the predicted class, from an object of markers. */
function predict(patient) {
  const defined = new Map(), compute = evaluator(patient, defined), found = MODEL.scores.map(compute);
  const terms = MODEL.terms.map(([text, node]) => [text, compute(node)]);
  const isDefined = found.every(Number.isFinite);
  const scores = isDefined ? found : found.map(() => MODEL.fallback);
  MODEL.scoreNames.forEach((name, at) => defined.set(name, scores[at]));
  for (const [name, node] of MODEL.outputs) defined.set(name, compute(node));
  const risks = MODEL.risks.map((name) => defined.get(name));
  return {
    scores,
    risks: scores.length === 1 ? [1 - risks[0], risks[0]] : risks,
    predicted: MODEL.classes[defined.get("predicted")],
    isDefined,
    terms,
  };
}

const byId = (id) => document.getElementById(id);
const signed = (value) => (Number.isNaN(value) ? "undefined" : value.toFixed(3).replace("-", "−"));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function percent(risk) {
  if (risk < 0.0005 || risk > 0.9995) return risk < 0.5 ? "< 0.1%" : "> 99.9%";
  return `${(100 * risk).toFixed(1)}%`;
}

function noteOn(input, raw) {
  if (raw === null) return ["quiet", `Missing: the model uses ${input.fill}.`];
  if (Number.isNaN(raw)) return ["error", "Type a number, with a point for decimals."];
  const [low, high] = input.usual ?? [];
  if (raw < low || raw > high) return ["caution", `Outside the usual ${low} to ${high}. Check the unit.`];
  return ["", ""];
}

function showResult(result, nMissing) {
  const binary = result.scores.length === 1;
  const rows = MODEL.classNames.map((label, at) => {
    const bar = element("div", "bar", element("div", ""));
    bar.firstChild.style.width = `${100 * result.risks[at]}%`;
    const value = element("output", "", percent(result.risks[at]));
    return element("div", binary ? "risk large" : "risk", element("span", "", `Risk of ${label}`), value, bar);
  });
  byId("risks").append(...rows.slice(binary ? 1 : 0));
  byId("verdict").append("Predicted: ", element("strong", "", MODEL.classNames[MODEL.classes.indexOf(result.predicted)]));
  byId("caution").append(
    nMissing ? `Missing, and filled in: ${nMissing} of ${MODEL.inputs.length} values. ` : "",
    result.isDefined ? "" : "The formula is undefined for these values, so this is its fallback.",
  );
  for (const [text, value] of [...result.terms, ...(binary ? [["score", result.scores[0]]] : [])]) {
    byId("terms").append(element("tr", text === "score" ? "total" : "", element("td", "", text), element("td", "", signed(value))));
  }
}

function update() {
  const typed = MODEL.inputs.map((input, at) => [input.name, byId(`marker${at}`).value]);
  const raws = MODEL.inputs.map((input, at) => read(input, typed[at][1]));
  const nMissing = raws.filter((raw) => raw === null).length;
  const untouched = nMissing > 0 && nMissing === raws.length, unreadable = raws.some(Number.isNaN);
  raws.forEach((raw, at) => {
    const [className, textContent] = untouched ? ["", ""] : noteOn(MODEL.inputs[at], raw);
    Object.assign(byId(`marker${at}-note`), { className, textContent });
    byId(`marker${at}`).setAttribute("aria-invalid", Number.isNaN(raw));
  });
  for (const id of ["risks", "verdict", "caution", "terms"]) byId(id).replaceChildren();
  byId("working").hidden = untouched || unreadable;
  if (untouched) byId("verdict").append("Enter the patient's values. Leave any that are missing empty.");
  else if (unreadable) byId("verdict").append("Mend the marked value to see the risk.");
  else showResult(predict(Object.fromEntries(typed)), nMissing);
}

byId("patient").addEventListener("input", update);
byId("patient").addEventListener("reset", () => setTimeout(update));
byId("patient").addEventListener("submit", (event) => event.preventDefault());
update();
