"""A lay whose tell is chosen."""

from ...envs.core.board import Board


def play_with_tell(board: Board, moves: list[str], shows: bool) -> Board:
    board, usual = board.after(), float(board.state["tell"])
    board.state["tell"] = shows
    board = board.after(moves)
    board.state["tell"] = usual
    if not board.state["answering"]:
        raise ValueError("shows_tell needs a lay that awaits its answer")
    if board.state["shows_tell"] != shows:
        raise ValueError("shows_tell needs several cards: a single card never shows a tell")
    return board
