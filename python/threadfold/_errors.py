"""What can go wrong."""


class ThreadfoldError(Exception):
    """The base of threadfold's exceptions."""

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""


class InputError(ThreadfoldError, ValueError):
    """The input is not a conversation that threadfold can read."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class SettingsError(ThreadfoldError, ValueError):
    """A setting is unknown, wrong or missing, or contradicts another."""


class CannotFitError(ThreadfoldError):
    """What may not shrink is over the `budget`. `parts` gives the tokens of each such part."""

    def __init__(self, message: str, budget: int, parts: list[tuple[str, int]]) -> None:
        super().__init__(message, budget, parts)
        self.budget = budget
        self.parts = dict(parts)


class SummarizerError(ThreadfoldError):
    """The summarizer is misconfigured, or it failed and `fallback` is "error"."""


class StoreError(ThreadfoldError):
    """The store cannot be used, and the settings do not allow going on without it."""


class AwaitingReviewError(ThreadfoldError):
    """The request does not fit without the fold `compression_id`, which a person has yet to approve."""

    def __init__(self, message: str, compression_id: str) -> None:
        super().__init__(message, compression_id)
        self.compression_id = compression_id


# Other libraries' names, for which the closest spelling would be the wrong advice.
_ADVICE = {
    **dict.fromkeys(
        ("max_tokens", "max_input_tokens", "max_token_limit", "token_limit", "limit"), 'did you mean "budget"?'
    ),
    "max_tokens_before_summary": 'did you mean "trigger"?',
    "max_summary_tokens": 'did you mean "summary_tokens"?',
    "messages_to_keep": 'use "keep", as in keep="20msg"',
    "summary_prompt": 'use "instructions" to add to the prompt, or "template", with {history}, to replace it',
    "trim_tokens_to_summarize": 'leave it out: a long history is summarized in parts that fit "summarizer_window"',
    "token_counter": 'leave it out: tokens are counted for "model"',
}


def unknown_setting(name: str, settings: list[str]) -> SettingsError:
    import difflib

    from ._compactor import CALL_KEYWORDS, HOOK_KEYWORDS

    if name in CALL_KEYWORDS:
        return SettingsError(f'"{name}" is not a setting; pass it to prepare()')
    if name in _ADVICE:
        return SettingsError(f'there is no setting "{name}"; {_ADVICE[name]}')
    closest = difflib.get_close_matches(name, [*settings, *CALL_KEYWORDS, *HOOK_KEYWORDS], n=1)
    return SettingsError(f'there is no setting "{name}"' + "".join(f'; did you mean "{name}"?' for name in closest))
