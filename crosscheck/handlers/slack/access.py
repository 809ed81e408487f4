"""Who may see hosts, and who may approve. Slack is asked each time, so a change there holds at once."""

import logging
from dataclasses import dataclass

from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from crosscheck.bot import config
from crosscheck.handlers.slack.api import error_code

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    """The bot's own, from its token."""

    user: str
    team: str
    enterprise: str | None


@dataclass(frozen=True)
class Access:
    client: AsyncWebClient
    settings: config.Slack
    identity: Identity

    async def why_barred(self, channel: str, user: str, *, shared: bool = False) -> str | None:
        if channel not in self.settings.channels:
            return f"I do not work in this channel. To change that, add {channel} to slack.channels in my config."
        if shared:
            return "This channel is shared with another organisation, so I show nothing from the hosts here."
        if not await self._is_member(user):
            return "I work only for full members of this organisation, not for guests or people from outside."
        return None

    async def is_approver(self, user: str) -> bool:
        if user in self.settings.approvers:
            return True
        for group in (each for each in self.settings.approvers if each.startswith("S")):
            try:
                if user in (await self.client.usergroups_users_list(usergroup=group))["users"]:
                    return True
            except SlackApiError as failure:
                if error_code(failure) != "no_such_subteam":
                    raise
                logger.error("slack.approvers names %s, but Slack has no such user group", group)
        return False

    async def _is_member(self, user: str) -> bool:
        try:
            person = (await self.client.users_info(user=user))["user"]
        except SlackApiError as failure:
            if error_code(failure) in ("user_not_found", "user_not_visible"):
                return False
            raise
        if any(
            person.get(mark) for mark in ("is_restricted", "is_ultra_restricted", "is_stranger", "is_bot", "deleted")
        ):
            return False
        enterprise = person.get("enterprise_user", {}).get("enterprise_id")
        return person.get("team_id") == self.identity.team or bool(
            enterprise and enterprise == self.identity.enterprise
        )
