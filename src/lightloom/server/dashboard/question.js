// The dialog that asks before an action. It shows what the server says the action would do, and
// stays open with the reason if the action fails.

import { Refusal, ask } from "./api.js";
import { keyOf } from "./cluster.js";
import { Component, html } from "./html.js";
import { session, tell, update } from "./session.js";
import { open } from "./widgets.js";
import { listed, sentence } from "./words.js";

const LOOK_AGAIN = "Nothing was done yet. See whom it affects now, and confirm again.";

function explain(error, { conflict }) {
  if (error instanceof Refusal) return sentence((error.status === 412 && conflict) || error.message);
  return "The server did not answer, so this may or may not be done. It is safe to try again.";
}

function foretold({ action, left, joined, ...slice }) {
  const isBroken = session.cluster.slices.get(keyOf(slice))?.state === "broken";
  const where = joined.length ? `${listed(joined)} in place of ${listed(left)}` : "the same chips";
  const rewired = isBroken
    ? `comes back, on ${where}`
    : `is rewired onto ${where}, and its job must restart`;
  const fate = {
    broken: isBroken ? "stays broken" : "breaks, and its job stops",
    announced: "is given notice to move",
    withdrawn: "stays where it is, and its move is withdrawn",
    released: "is deleted",
    stays: "cannot leave, so the server will not be empty yet",
  }[action];
  return `${keyOf(slice)} ${fate ?? rewired}`;
}

export class Question extends Component {
  componentDidMount() {
    this.base.showModal();
    this.foresee(session, {}).then(
      (affected) => this.state.affected || this.setState({ affected }),
      (error) => {
        const why = error instanceof Refusal && explain(error, this.props.question);
        this.setState({ error: why || "The server did not say whom this would affect." });
      },
    );
  }

  async foresee(mine, answers) {
    const { request, isHarmless } = this.props.question;
    const [method, path, options] = (!isHarmless && request(answers)) || [];
    if (!method) return null;
    const { hits } = await ask(mine, method, `${path}${path.includes("?") ? "&" : "?"}preview=true`, options);
    return hits.map(foretold);
  }

  // The cluster may have changed while the question stood, so the server is asked once more.
  async act(mine, answers) {
    const { request, outcome, excuse, next } = this.props.question;
    try {
      const affected = await this.foresee(mine, answers);
      if (`${affected ?? ""}` !== `${this.state.affected ?? ""}`) {
        return this.setState({ busy: false, affected, error: LOOK_AGAIN });
      }
      if (!this.base) return;
      const answer = await ask(mine, ...request(answers));
      this.next = next?.(answer);
      tell(outcome(answer), mine);
    } catch (error) {
      const done = await excuse?.(error, mine);
      if (!done) throw error;
      tell(done, mine);
    }
    this.base?.close();
  }

  async submit(event) {
    event.preventDefault();
    if (this.state.busy) return;
    const mine = session;
    const answers = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]);
    this.setState({ busy: true, error: null });
    await this.act(mine, Object.fromEntries(answers)).catch((error) => {
      const why = explain(error, this.props.question);
      if (this.base) this.setState({ busy: false, error: why });
      else tell(why, mine);
    });
    mine.wake();
  }

  closed() {
    update({ question: null });
    if (this.next) open(...this.next);
    // The button that asked may have gone meanwhile, with what it acted on.
    else if (document.activeElement === document.body)
      document.getElementById("details-title")?.focus({ preventScroll: true });
  }

  render({ question: { title, verb, effect, fields = [] } }, { busy, error, affected }) {
    return html`
      <dialog aria-labelledby="question" onClose=${() => this.closed()}>
        <form onSubmit=${(event) => this.submit(event)}>
          <h2 id="question">${title}</h2>
          <p>${effect}</p>
          <div class="affected" aria-live="polite">
            ${
              affected &&
              html`<b>${affected.length ? "This affects:" : "No slice is affected."}</b>
              <ul>${affected.map((line) => html`<li>${line}</li>`)}</ul>`
            }
          </div>
          ${fields.map(
            ({ label, ...field }) => html`
            <label>${label}<input autocomplete="off" autocapitalize="off" maxlength="255" ...${field} /></label>`,
          )}
          <p class="bad" role="alert">${error}</p>
          <div class="buttons">
            <button type="button" onClick=${() => this.base.close()}>${busy ? "Close" : "Cancel"}</button>
            <button class="primary" aria-disabled=${Boolean(busy)}>${busy ? "Working…" : verb}</button>
          </div>
        </form>
      </dialog>`;
  }
}
