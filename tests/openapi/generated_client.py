"""A game in Python, through nothing but the client that is generated from /openapi.json."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from fairplay import AuthenticatedClient
from fairplay.api.default import (
    get_bundle,
    get_proof,
    get_receipt,
    get_run,
    get_today,
    list_results,
    post_runs,
)
from fairplay.models import Problem, Submission


class Game(unittest.TestCase):
    def test_a_run_gets_its_receipt_and_its_place(self):
        client = AuthenticatedClient(
            os.environ["FAIRPLAY_URL"], os.environ["FAIRPLAY_TOKEN"]
        )
        today = get_today.sync(client=client)
        self.assertEqual(today.seed, 3_642_442_345, "the seed is above 2^31")

        def run(player, score):
            return Submission(
                day=today.day,
                block=today.height,
                hash_=today.hash_,
                player=player,
                path="builder",
                steps=3,
                end="ko",
                score=score,
                state="",
                taps="12L,40J",
            )

        posted = post_runs.sync_detailed(client=client, body=run("p+1", 120))
        self.assertEqual(posted.status_code, 201)
        fingerprint, receipt = posted.parsed.fingerprint, posted.parsed.receipt
        self.assertEqual(receipt.chain_id, 2**31)
        better, refused = post_runs.sync(
            client=client, body=[run("p-2", 2**53 - 1), run("p|3", 1)]
        )
        self.assertEqual((better.status, refused.field), (201, "player"))

        kept = get_receipt.sync(fingerprint, client=client, player="p+1")
        self.assertEqual((kept.receipt, kept.place), (receipt, 2))
        self.assertEqual(get_run.sync(fingerprint, client=client).taps, "12L,40J")
        early = get_proof.sync(fingerprint, client=client)
        self.assertIsInstance(early, Problem)
        self.assertEqual(early.code, "not_ready")

        subprocess.run(["fairplay-devnet", "end-day"], check=True, capture_output=True)
        sealed = get_receipt.sync(fingerprint, client=client, player="p+1")
        self.assertEqual((sealed.place, sealed.proof.entries), (2, 2))
        top = list_results.sync(today.day, client=client).results
        self.assertEqual([result.score for result in top], [2**53 - 1, 120])
        head, *runs = get_bundle.sync(today.day, client=client).splitlines()
        self.assertEqual((json.loads(head)["seed"], len(runs)), (today.seed, 2))

        known = f'"path.day" = "{today.day}"\n"path.fingerprint" = "{fingerprint}"'
        Path("played.toml").write_text(f"\n[parameters]\n{known}\n")


unittest.main()
