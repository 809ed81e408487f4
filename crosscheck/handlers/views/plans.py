"""A plan's card, its progress, and how it ended."""

from collections.abc import Iterator

from crosscheck.bot.plans import Proposal
from crosscheck.bot.sessions.approvals import KEPT, Card, Run
from crosscheck.bot.sessions.events import Settled
from crosscheck.handlers.views.approvals import check_parts, decision_parts
from crosscheck.handlers.views.parts import Button, Buttons, Code, Line, Part, Post, Tone, bold, line
from crosscheck.handlers.views.words import OUTCOMES, duration

_HOST_UNDOES = "The host undoes the change by itself if the service stays down."


def plan_posts(card: Card, offered_at: float, now: float) -> Iterator[Post]:
    yield _card(card, offered_at)
    began = card.decided_at
    for step in card.offer.proposal.steps:
        run = card.run(step.host)
        if not run.settled and step.host != card.next_host:
            return
        yield _progress(card, step.host, run, began, now)
        if lost := run.stages.get("lost"):
            parts = (line(lost.reason), line(f"I keep trying. {_HOST_UNDOES}"))
            yield Post(f"lost:{lost.plan}:{lost.host}", lost.at, f"Lost touch with {lost.host} mid-fix", parts, "bad")
        if run.settled:
            yield _outcome(card, run, run.settled)
            began = run.settled.at


def _card(card: Card, at: float) -> Post:
    offer, proposal = card.offer, card.offer.proposal
    plan = proposal.plan
    parts: list[Part] = []
    for diff in dict.fromkeys(step.diff for step in proposal.steps if step.diff):
        hosts = ", ".join(step.host for step in proposal.steps if step.diff == diff)
        parts += [line(bold("Change"), f" on {hosts}: {', '.join(map(str, plan.changes))}"), Code(diff, "diff")]
    if not plan.changes:
        parts.append(line(bold("Change: "), "no file is edited."))
    parts.append(_restart(proposal))
    parts += [line(bold(f"Note for {step.host}: "), step.caveat) for step in proposal.steps if step.caveat]
    parts += [line(bold("Check: "), "this must fail before and pass after."), *check_parts(plan.check)]
    if plan.changes:
        parts.append(line(bold("Undo: "), "automatic, byte for byte, if the service does not come back."))
    parts += decision_parts(offer.plan, card, withdrawn="Withdrawn in favour of another plan for this service.")
    source = "both arms" if len(offer.arms) > 1 else "solo" if offer.arms == ("solo",) else "the debate"
    return Post(f"card:{offer.plan}", at, f"Plan {offer.plan} for {plan.service}, from {source}", tuple(parts))


def _restart(proposal: Proposal) -> Line:
    hosts = [step.host for step in proposal.steps]
    where = f"one, on {hosts[0]}" if len(hosts) == 1 else f"one each on {', '.join(hosts)}, in turn"
    loads = [step.last_load_seconds for step in proposal.steps if step.last_load_seconds is not None]
    outage = f"The last load took {duration(max(loads))}" if loads else "The log does not show how long a load takes"
    return line(
        bold("Restart: "),
        f"{where}. Requests fail meanwhile. {outage}; I wait up to {duration(proposal.ready_timeout)}.",
    )


def _progress(card: Card, host: str, run: Run, began: float, now: float) -> Post:
    proposal, stages = card.offer.proposal, run.stages
    lines = []
    if before := run.checks.get("before"):
        lines.append(f"Before: the check {before.judgement}.")
    if (restarting := stages.get("restarting")) and not (run.settled and run.settled.outcome == "not_applied"):
        lines.append("Editing the launch file and restarting." if proposal.plan.changes else "Restarting.")
        if ready := stages.get("ready"):
            lines.append(f"Ready after {duration(ready.at - restarting.at)}.")
    if after := run.checks.get("after"):
        lines.append(f"After: the check {after.judgement}.")
    if undoing := stages.get("undoing"):
        lines.append(f"{undoing.reason} Undoing the change.")
    elapsed = duration((run.settled.at if run.settled else now) - began)
    title = f"Plan {card.offer.plan} on {host} · {elapsed}"
    return Post(f"progress:{card.offer.plan}:{host}", began, title, tuple(map(line, lines)), live=not run.settled)


def _outcome(card: Card, run: Run, settled: Settled) -> Post:
    undoing, edited = run.stages.get("undoing"), bool(card.offer.proposal.plan.changes)
    verdicts = {when: checked.judgement.verdict for when, checked in run.checks.items()}
    meaning = {
        "fixed": "The check failed before the change and passes after it.",
        "recovered": "The check failed before and passes now, but any restart might have done that. It may return.",
        "unproven": f"The service is back. The check's result was “{verdicts.get('before')}” before and "
        f"“{verdicts.get('after')}” after, which proves nothing.",
        "still_failing": "The service is back, but the check fails. I have left it so, to spare a second outage.",
        "not_applied": "Nothing was changed.",
        "undone": f"{'The launch file is as it was, byte for byte, and the' if edited else 'The'} service is back.",
        "undo_failed": "The service may be down.",
        "unknown": _HOST_UNDOES,
    }[settled.outcome]
    parts: list[Part] = [line(" ".join(filter(None, [undoing.reason if undoing else "", meaning, settled.detail])))]
    if undoing and undoing.last_logs:
        parts += [line("Its last log lines before the undo:"), Code("\n".join(undoing.last_logs))]
    hosts = [step.host for step in card.offer.proposal.steps]
    if settled.outcome not in KEPT and len(hosts) > 1:
        position = hosts.index(settled.host)
        done, left = (", ".join(each) or "none" for each in (hosts[:position], hosts[position + 1 :]))
        parts.append(line(f"The plan stops here. Hosts that keep the change: {done}. Hosts not touched: {left}."))
    parts.append(
        Buttons(tuple(Button(f"Check {c.when}", "evidence", c.evidence) for c in run.checks.values() if c.evidence))
    )
    title = f"{OUTCOMES[settled.outcome]}: {card.offer.proposal.plan.service} on {settled.host}"
    tone: Tone = "good" if settled.outcome == "fixed" else "warning" if settled.outcome in KEPT else "bad"
    return Post(f"outcome:{settled.plan}:{settled.host}", settled.at, title, tuple(parts), tone)
