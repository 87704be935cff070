"""The recurrent and attention parts, which compute in torch. They import without it."""
