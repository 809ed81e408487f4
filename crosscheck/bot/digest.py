"""What a model gets of large output."""

LENGTH = 12_000


def digest(text: str) -> str:
    if len(text) <= LENGTH:
        return text
    return f"{text[: LENGTH // 2]}\n[… {len(text) - LENGTH:,} characters left out …]\n{text[-LENGTH // 2 :]}"
