// The dialog that asks before an action, and stays open with the reason if that fails.

import { Refusal } from "./api.js";
import { Component, html } from "./html.js";
import { session, tell, update } from "./session.js";
import { sentence } from "./words.js";

function explain(error) {
  if (error.status === 412)
    return "Nothing was done, as the slice has changed. Cancel, and look at it again.";
  if (error instanceof Refusal) return sentence(error.message);
  return "The server did not answer, so this may or may not be done. It is safe to try again.";
}

export class Question extends Component {
  componentDidMount() {
    this.base.showModal();
  }

  async submit(event) {
    event.preventDefault();
    if (this.state.busy) return;
    const mine = session;
    const answers = [...new FormData(event.target)].map(([name, value]) => [name, value.trim()]);
    this.setState({ busy: true, error: null });
    try {
      tell(await this.props.question.run(mine, Object.fromEntries(answers)), mine);
      this.base?.close();
    } catch (error) {
      if (this.base) this.setState({ busy: false, error: explain(error) });
      else tell(explain(error), mine);
    }
    mine.wake();
  }

  render({ question: { title, verb, effect, affected, fields = [] } }, { busy, error }) {
    return html`
      <dialog aria-labelledby="question" onClose=${() => update({ question: null })}>
        <form onSubmit=${(event) => this.submit(event)}>
          <h2 id="question">${title}</h2>
          <p>${effect}</p>
          ${
            affected &&
            html`<div class="affected">
            <b>${affected.length ? "This affects:" : "No slice is affected."}</b>
            <ul>${affected.map((line) => html`<li>${line}</li>`)}</ul>
          </div>`
          }
          ${fields.map(
            ({ label, ...field }) => html`
            <label>${label}<input autocomplete="off" autocapitalize="off" ...${field} /></label>`,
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
