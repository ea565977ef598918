// The browser's text is the true one. The server only hears of changes to it, so it never sets the text by itself.
const bench = {
  editor: null,
  isRetired: false,
  stash: `text of ${location.pathname}`,

  get view() { return this.editor.editor; },
  get text() { return this.view.state.doc.toString(); },

  // At each connection. A broken one may have lost changes, which a reload mends.
  async attach(id) {
    if (this.editor) return location.reload();
    await getElement(id).editorPromise;
    this.editor = getElement(id);
    this.view.contentDOM.setAttribute("aria-label", "Rules");
    const kept = JSON.parse(sessionStorage.getItem(this.stash));
    sessionStorage.removeItem(this.stash);
    if (kept && Date.now() - kept.time < 30000) this.replace(null, kept.text);
  },

  // Unless something has been typed since the text was as expected. What is alike at both ends stays in place.
  replace(expected, text) {
    const old = this.text;
    if (expected !== null && old !== expected) return false;
    const [before, after] = [[...old], [...text]];
    let start = 0, end = 0;
    const most = Math.min(before.length, after.length);
    while (start < most && before[start] === after[start]) start++;
    while (start + end < most && before.at(-1 - end) === after.at(-1 - end)) end++;
    const from = before.slice(0, start).join("").length, tail = before.slice(before.length - end).join("").length;
    const changes = {from, to: old.length - tail, insert: text.slice(from, text.length - tail)};
    if (old !== text) this.view.dispatch({changes, userEvent: "replace"});
    return true;
  },

  mark(length, marks) {
    if (this.editor && this.view.state.doc.length === length) this.editor.setDecorations(marks);
  },

  goTo(line) {
    const doc = this.view.state.doc;
    this.view.dispatch({selection: {anchor: doc.line(Math.min(line, doc.lines)).from}, scrollIntoView: true});
    this.view.focus();
  },
};

// What was typed while the server could not be reached outlasts the reload that follows.
addEventListener("pagehide", () => {
  if (bench.editor && !bench.isRetired) {
    sessionStorage.setItem(bench.stash, JSON.stringify({time: Date.now(), text: bench.text}));
  }
});

addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
    event.preventDefault();
    emitEvent("save");
  }
});
