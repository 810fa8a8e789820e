import pytest

from analysis.redaction import find_secrets, redact_settings, redact_text

SECRET = "synthetic0123456789abcdef"


@pytest.mark.parametrize(
    "template",
    [
        "model=a,api_key={},max_tokens=5",
        "{{'x-api-key': '{}'}}",
        '{{"apiKey": "{}"}}',
        "Authorization: Bearer {}",
        "https://user:{}@example.com/v1",
        "https://example.com/v1?key={}&version=2",
        "HF_TOKEN={}",
        "Incorrect API key provided: sk-{}.",
    ],
)
def test_redact_text_removes_a_credential_by_its_form(template):
    assert SECRET not in redact_text(template.format(SECRET))


def test_redact_text_keeps_other_settings():
    text = "pretrained=org/model,max_tokens=5,tokenizer=gpt2,eos_token=</s>,base_url=http://a/v1"
    assert redact_text(text) == text


def test_redacted_settings_are_equal_after_a_key_changes():
    def build_settings(key):
        return {"arguments": f"model=a,api_key={key}", "header": {"X-Team": key}, "shots": 5}

    assert SECRET in find_secrets(build_settings(SECRET))
    assert redact_settings(build_settings(SECRET)) == redact_settings(build_settings("other"))
    assert redact_settings(build_settings(SECRET))["shots"] == 5
