"""The strategies of spelling correction."""


class CandidateGenerator:
    name: str


class ErrorModel:
    name: str
