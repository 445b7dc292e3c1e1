"""Where the page and the HTTP API listen, and who may read them."""

from pydantic import Field, SecretStr, field_validator

from stream_lism.settings.section import Section


class WebSettings(Section):
    """Loopback needs no token. Any other address does."""

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(
        8080, ge=0, le=65535, description="The port to listen on; 0 picks a free one."
    )
    token: SecretStr | None = Field(
        None, description="The secret that readers must give; required on any address but loopback."
    )

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not all("!" <= character <= "~" for character in token.get_secret_value()):
            raise ValueError("use only ASCII letters, digits and punctuation, with no spaces")
        return token
