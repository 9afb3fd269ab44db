// A view takes the link's values, and gives its blocks. A block may be a promise, which is shown
// once it is ready.
import {
  MISSING, Refusal, address, badge, chooser, code, controls, count, date, duration, element, get, go,
  heading, language, link, pairs, ratio, remark, route, say, short, table, time,
} from "./parts.js";

const TABS = ["answers", "charts", "trials", "releases", "rounds"];
const ANSWERS_AT_ONCE = 25;
const TRIALS_AT_ONCE = 100;
const OUTCOMES = ["ok", "build_failed", "build_timeout", "wrong_result", "run_failed", "run_timeout", "too_slow",
  "profiler_failed", "runner_lost", "build_killed", "set_aside", "host_fault"];
const PURPOSES = ["search", "confirm", "reference", "drift", "try", "recheck", "import", "judge"];

const twice = (values) => values.map((value) => [value, value]);
const studyLink = (study) => link(study, { view: "answers", study });
const trialLink = (study, id) => link(code(short(id)), { view: "trial", study, id });

function searchTable(searches, withStudy) {
  const progress = (one) => [
    element("progress", { value: one.trials, max: one.most_trials || 1 }),
    `${count(one.trials)} / ${count(one.most_trials)}`,
  ];
  const gain = (one) => one.time_us && one.baseline_time_us && ` (${ratio(one.baseline_time_us / one.time_us)})`;
  return table(searches, [
    [say("search"), (one) => code(short(one.id))],
    ...(withStudy ? [[say("study"), (one) => studyLink(one.study)]] : []),
    [say("owner"), (one) => one.owner],
    [say("state"), (one) => badge(one.state)],
    [say("progress"), progress],
    [say("left"), (one) => duration(one.seconds_left), "n"],
    [say("best_so_far"), (one) => [time(one.time_us), gain(one)], "n"],
    [say("case"), (one) => code(pairs(one.case))],
  ], "no_searches");
}

// A study's name, its running searches and its tabs, above the view's own blocks.
const inStudy = (tab, view) => async (values) => {
  const { study } = values;
  const [status, blocks] = await Promise.all([get("status"), view(values)]);
  const searches = status.searches.filter((one) => one.study === study);
  return [
    element("h1", {}, study),
    searches.length > 0 && searchTable(searches, false),
    element("nav", {}, TABS.map((name) => link(say(name), { view: name, study }, name === tab))),
    ...blocks,
  ];
};

async function studies({ filter = "" }) {
  const [all, status] = await Promise.all([get("studies"), get("status")]);
  const words = filter.toLowerCase().split(/\s+/);
  const fits = (one) => words.every((word) => [one.name, one.release, ...one.devices].join(" ").toLowerCase().includes(word));
  const states = (one) => status.searches.filter(({ study }) => study === one.name).map(({ state }) => badge(state));
  const oninput = (event) => location.replace(address({ ...route(), filter: event.target.value }));
  return [
    element("h1", {}, say("studies")),
    element("input", { id: "filter", type: "search", value: filter, placeholder: say("filter"), "aria-label": say("filter"), oninput }),
    table(all.filter(fits).sort((a, b) => b.updated.localeCompare(a.updated)), [
      [say("study"), (one) => [studyLink(one.name), " ", states(one)]],
      [say("release"), (one) => one.release ?? MISSING],
      [say("trials"), (one) => count(one.trials), "n"],
      [say("cases"), (one) => count(one.cases), "n"],
      [say("devices"), (one) => one.devices.join(", ")],
      [say("updated"), (one) => date(one.updated)],
    ], all.length > 0 ? "no_match" : "nothing"),
  ];
}

function statesOfAnswer(one) {
  if (one.error) return one.error;
  const first = one.match === "inferred" ? "inferred" : one.confirmed ? "confirmed" : "unconfirmed";
  return [badge(first), one.stale && badge("stale"), !one.verified && badge("unverified")];
}

const answerTable = (rows, nameOf) => table(rows, [
  [say("case"), nameOf],
  [say("config"), (one) => code(pairs(one.config))],
  [say("time"), (one) => time(one.time_us), "n"],
  [say("speedup"), (one) => ratio(one.speedup), "n"],
  [say("of_reference"), (one) => ratio(one.reference_ratio), "n"],
  [say("state"), statesOfAnswer],
]);

async function askedAnswer(scope, asked) {
  try {
    return answerTable([await get("best", { ...scope, case: asked })], (one) => pairs(one.case));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return element("p", { class: "error" }, error.message);
  }
}

async function answers({ study, device, release, latest, offset, ask }) {
  const first = Number(offset) || 0;
  const [found, releases] = await Promise.all([
    get("answers", { study, device, release, latest, offset: first, limit: ANSWERS_AT_ONCE }),
    get("releases", { study }),
  ]);
  // A release's name never starts with a hyphen.
  const sources = [["", say("current_release")], ["-", say("latest")], ...twice(releases.map((one) => one.release))];
  const choose = (value) => go({ release: value === "-" ? "" : value, latest: value === "-" && "1", device: "", offset: "" });
  const page = (key, start) => link(say(key), { ...route(), offset: start });
  const onsubmit = (event) => {
    event.preventDefault();
    go({ ask: event.target.elements.ask.value.trim() });
  };
  const example = found.answers[0]?.pairs;
  const hint = say("ask_hint", example);
  return [
    controls(
      releases.length > 0 && chooser("answers_of", sources, latest ? "-" : (release ?? ""), choose),
      found.release && !release && badge("current", found.release),
      found.device && chooser("device", twice(found.devices), found.device, (value) => go({ device: value, offset: "" })),
    ),
    answerTable(found.answers, (one) => link(one.name || one.pairs || study, { view: "charts", study, device: found.device, case: one.pairs })),
    found.cases > ANSWERS_AT_ONCE && controls(
      `${first + 1}–${first + found.answers.length} / ${count(found.cases)}`,
      first > 0 && page("previous", Math.max(0, first - ANSWERS_AT_ONCE)),
      first + ANSWERS_AT_ONCE < found.cases && page("next", first + ANSWERS_AT_ONCE),
    ),
    example && element("form", { class: "controls", onsubmit },
      element("input", { id: "ask", value: ask, placeholder: hint, "aria-label": hint }),
      element("button", {}, say("ask"))),
    ask && askedAnswer({ study, device: found.device, release, latest }, ask),
  ];
}

function figures(charts, small) {
  const drawn = charts.filter((chart) => chart.small === small).map(({ caption, svg }) => {
    const figure = element("figure", {}, element("figcaption", {}, caption));
    // The server draws it, and escapes each text in it.
    figure.insertAdjacentHTML("beforeend", svg);
    return figure;
  });
  return element("div", { class: small ? "charts small" : "charts" }, drawn);
}

const caseOptions = (cases) =>
  twice([...new Set(cases.map((one) => one.pairs))].sort(new Intl.Collator("en", { numeric: true }).compare));

// Without a case in the link, it follows the one that got a trial last.
async function charts({ study, device, case: chosen }) {
  const cases = await get("cases", { study });
  const onDevice = cases.filter((one) => one.device === (device ?? cases[0].device));
  const shown = onDevice.find((one) => one.pairs === chosen) ?? onDevice[0];
  if (!shown) return [remark("nothing")];
  const query = { study, device: shown.device, case: shown.pairs, lang: language() };
  const progress = await get("charts", query);
  const ofParameters = ({ charts }) => element("div", { id: "parameters" }, figures(charts, false), figures(charts, true));
  return [
    controls(
      chooser("device", twice([...new Set(cases.map((one) => one.device))].sort()), shown.device, (value) => go({ device: value })),
      shown.pairs && chooser("case", caseOptions(onDevice), shown.pairs, (value) => go({ device: shown.device, case: value })),
      element("span", { class: "faint" }, `${say("revision")} `, code(short(shown.revision))),
      link(`${say("trials")} (${count(progress.trials)})`, { view: "trials", study, case: shown.pairs }),
    ),
    progress.drawn < progress.trials && remark("drawn", count(progress.drawn), count(progress.trials)),
    progress.charts.length > 0 ? element("div", { id: "progress" }, figures(progress.charts, false)) : remark("no_time"),
    get("charts", { ...query, parameters: "1" }).then(ofParameters),
  ];
}

const remarksOf = (one) => [one.baseline && badge("baseline"), [one.label, one.reason].filter(Boolean).join(": ")];
const timeOfTrial = (one) => (one.outcome === "too_slow" ? "> " : "") + time(one.time_us);

async function trials({ study, case: chosen, outcome, purpose, after }) {
  const [rows, cases] = await Promise.all([
    get("trials", { study, case: chosen, outcome, purpose, after, newest: "1", limit: TRIALS_AT_ONCE }),
    get("cases", { study }),
  ]);
  const filter = (key, options, value) =>
    chooser(key, [["", say("any")], ...options], value ?? "", (choice) => go({ [key]: choice, after: "" }));
  return [
    controls(
      cases.some((one) => one.pairs) && filter("case", caseOptions(cases), chosen),
      filter("outcome", twice(OUTCOMES), outcome),
      filter("purpose", twice(PURPOSES), purpose),
      after && link(say("newest"), { ...route(), after: "" }),
      rows.length === TRIALS_AT_ONCE && link(say("older"), { ...route(), after: rows.at(-1).id }),
    ),
    table(rows, [
      [say("trial"), (one) => trialLink(study, one.id)],
      [say("finished"), (one) => date(one.finished), "n"],
      [say("purpose"), (one) => one.purpose],
      [say("outcome"), (one) => badge(one.outcome, one.outcome)],
      [say("time"), timeOfTrial, "n"],
      ...(caseOptions(cases).length > 1 ? [[say("case"), (one) => code(pairs(one.case))]] : []),
      [say("config"), (one) => code(pairs(one.config))],
      [say("remarks"), remarksOf],
    ]),
  ];
}

const facts = (entries) => element("dl", {}, entries.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
const diffLine = (line) => [element({ "+": "ins", "-": "del" }[line[0]] ?? "span", {}, line), "\n"];

async function trial({ study, id }) {
  const one = await get("trial", { study, id });
  const metrics = Object.entries(one.metrics);
  return [
    element("h2", {}, `${say("trial")} `, code(one.id)),
    facts([
      ["outcome", [badge(one.outcome, one.outcome), remarksOf(one)]],
      ["time", timeOfTrial(one)],
      ["config", code(pairs(one.config) || MISSING)],
      ["case", code(pairs(one.case) || MISSING)],
      ["purpose", one.purpose],
      ["device", one.device],
      ["runner", `${one.runner} ${one.device_id}`],
      ["toolchain", one.toolchain || MISSING],
      ["revision", code(one.revision)],
      ["timing_method", one.timing_method],
      ["finished", date(one.finished)],
    ].map(([key, value]) => [say(key), value])),
    heading("log"),
    one.log ? element("pre", { id: "log" }, one.log) : remark("no_log"),
    heading("diff"),
    one.diff_error && element("p", { class: "error" }, one.diff_error),
    one.diff && element("pre", { id: "diff" }, one.diff.trimEnd().split("\n").map(diffLine)),
    one.diff === "" && remark("no_diff"),
    metrics.length > 0 && heading("metrics"),
    metrics.length > 0 && facts(metrics),
  ];
}

async function difference(study, names, before, after) {
  const { cases } = await get("releases/diff", { study, before, after });
  const side = (name, key) => [
    [name, (one) => code(pairs(one[key]?.config) || MISSING)],
    [say("time"), (one) => time(one[key]?.time_us), "n"],
  ];
  const gain = (one) => ratio(one.before && one.after && one.before.time_us / one.after.time_us);
  return [
    heading("difference"),
    controls(
      chooser("before", twice(names), before, (value) => go({ before: value, after })),
      chooser("after", twice(names), after, (value) => go({ before, after: value })),
    ),
    table(cases, [
      [say("case"), (one) => code(pairs(one.case))],
      [say("device"), (one) => one.device],
      [say("change"), (one) => badge(one.change)],
      ...side(before, "before"),
      ...side(after, "after"),
      [say("speedup"), gain, "n"],
    ]),
  ];
}

async function releases({ study, before, after }) {
  const all = await get("releases", { study });
  const names = all.map((one) => one.release);
  const restored = (one) => one.restored && element("div", { class: "faint" }, say("restored", one.restored_by, date(one.restored)));
  return [
    table(all, [
      [say("release"), (one) => [link(one.release, { view: "answers", study, release: one.release }), " ", one.current && badge("current")]],
      [say("published"), (one) => date(one.published)],
      [say("by"), (one) => one.by],
      [say("source"), (one) => [code(short(one.revision)), " ", one.source]],
      [say("cases"), (one) => one.cases, "n"],
      [say("devices"), (one) => [...new Set(one.targets.map(({ device }) => device))].join(", ")],
      [say("note"), (one) => [one.note, restored(one)]],
    ], "no_releases"),
    ...(names.length > 1 ? await difference(study, names, before ?? names[1], after ?? names[0]) : []),
  ];
}

async function rounds({ study }) {
  const links = (one) => (one.cases ?? []).filter(({ trial }) => trial).map(({ trial }) => [trialLink(study, trial), " "]);
  return [
    table(await get("rounds", { study }), [
      [say("round"), (one) => one.round, "n"],
      [say("label"), (one) => one.label],
      [say("verdict"), (one) => badge(one.verdict)],
      [say("speedup"), (one) => ratio(one.speedup), "n"],
      [say("over_original"), (one) => ratio(one.speedup_over_original), "n"],
      [say("reason"), (one) => one.reason],
      [say("finished"), (one) => date(one.finished), "n"],
      [say("source"), (one) => one.source],
      [say("trials"), links],
    ], "no_rounds"),
  ];
}

async function fleet() {
  const status = await get("status");
  const silent = status.silent_runners.map(({ runner, error }) => ({ runner, state: "silent", doing: [error] }));
  return [
    element("h1", {}, say("fleet")),
    heading("searches"),
    searchTable(status.searches, true),
    status.searches.length > 0 && remark("how_to_cancel"),
    heading("devices"),
    table([...status.devices, ...silent], [
      [say("runner"), (one) => one.runner],
      [say("device"), (one) => one.id],
      [say("model"), (one) => one.model],
      [say("state"), (one) => badge(one.state)],
      [say("doing"), (one) => one.doing.join("; ")],
    ], "no_devices"),
  ];
}

export const VIEWS = new Map([
  ["studies", studies],
  ["fleet", fleet],
  ["trial", inStudy("trials", trial)],
  ...Object.entries({ answers, charts, trials, releases, rounds }).map(([tab, view]) => [tab, inStudy(tab, view)]),
]);
