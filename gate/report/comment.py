"""The pull request comment."""

from gate.records.result import Run
from gate.report import markdown as md
from gate.report import words


def render_comment(run: Run, limit: int = 65000) -> str:
    """The comment for `run`, in at most `limit` characters."""
    result = run.result
    cases = {case.id: case for case in result.cases}
    rows = []
    for finding in [f for f in words.in_order(result.findings) if f.blocks][:40]:
        case = cases.get(finding.case or "")
        rows.append(
            [
                md.code(finding.case or finding.subject),
                md.text(case.type or "") if case else "",
                words.before(case) if case else "",
                words.after(case) if case else "",
                f"**{finding.kind}** {md.prose(finding.rule or finding.message)}",
                md.code(finding.detail),
            ]
        )
    blocks = [f"### {words.title(result)}: {words.headline(result)}"]
    if rows:
        blocks.append(md.table(["Case", "Type", "Before", "After", "Rule", "What happened"], rows))
    blocks.append(md.bullets(map(md.prose, result.notes)))
    return "\n\n".join(blocks)[:limit]
