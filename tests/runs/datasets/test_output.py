import io
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from rolecall.probes import NOW
from rolecall.runs.datasets import Settings, join_outputs, run_file
from tests.models import SMOLLM, TRL_TEMPLATES, peer, trl_templates
from tests.runs.datasets.traffic import chat, jsonl, results, traffic

FORMATS = pytest.mark.parametrize("kind", ["parquet", "jsonl"])


def written(template, rows, kind, **options):
    out = io.BytesIO()
    join_outputs((result.output for result in results(template, rows, output=kind, **options)), out, kind)
    return out.getvalue()


def records(data, kind):
    if kind == "jsonl":
        return [json.loads(line) for line in data.splitlines()]
    return pq.read_table(io.BytesIO(data)).to_pylist()


def expected(template, number, messages):
    encoding = template.encode(messages, add_generation_prompt=messages[-1]["role"] == "user")
    labels = [
        each if trained else -100 for each, trained in zip(encoding.ids, encoding.assistant_mask, strict=True)
    ]
    return {
        "input_ids": encoding.ids,
        "assistant_masks": encoding.assistant_mask,
        "labels": labels,
        "row": number,
    }


@FORMATS
def test_the_output_has_each_row_in_order_wherever_the_shards_were_cut(smollm, kind):
    rows = traffic(40)
    rows[7] = "{broken"
    data = written(smollm, rows, kind, size=900)
    assert records(data, kind) == [expected(smollm, n, row) for n, row in enumerate(rows, 1) if n != 8]
    assert records(written(smollm, rows, kind), kind) == records(data, kind)


@FORMATS
def test_long_and_untrained_rows_are_written_whole_unless_they_are_dropped(smollm, kind):
    rows = [chat("Hi", "word " * 80), chat("Hi", "Hello"), chat("Hi")]
    kept = records(written(smollm, rows, kind, limit=60), kind)
    assert kept == [expected(smollm, number, row) for number, row in enumerate(rows, 1)]
    dropping = {"limit": 60, "drop": ("too-long", "untrained")}
    assert records(written(smollm, rows, kind, **dropping), kind) == [kept[1]]
    assert records(written(smollm, rows[:1], kind, **dropping), kind) == []


def test_one_example_for_each_reply_names_its_row(smollm):
    found = records(
        written(smollm, [chat("a", "b", "c", "d"), chat("e", "f")], "jsonl", replies="each"), "jsonl"
    )
    trained = [
        (each["row"], smollm.decode(label for label in each["labels"] if label >= 0)) for each in found
    ]
    assert trained == [(1, "b<|im_end|>"), (1, "d<|im_end|>"), (2, "f<|im_end|>")]


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(("kind", "builder"), [("parquet", "parquet"), ("jsonl", "json")])
def test_trl_trains_on_the_output_with_the_loss_on_masked_tokens(
    smollm, tmp_path, monkeypatch, kind, builder
):
    trl_templates()
    monkeypatch.syspath_prepend(Path(TRL_TEMPLATES).parent.parent)
    import datasets
    import torch
    import trl
    from transformers import LlamaConfig, LlamaForCausalLM

    rows = [chat("Hi", "Hello"), chat("Two and two?", "Four.", "Sure?", "Yes."), chat("Unanswered")]
    (tmp_path / "rows.jsonl").write_bytes(jsonl(rows))
    run_file(smollm, tmp_path / "rows.jsonl", Settings(now=NOW), out := tmp_path / f"out.{kind}")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    loaded = datasets.load_dataset(builder, data_files=str(out), split="train", cache_dir=str(tmp_path))
    assert loaded.to_list() == [expected(smollm, number, row) for number, row in enumerate(rows, 1)]

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=smollm.vocabulary.size, initializer_range=0.5, **sizes))
    losses, masks, weights = [], [], model.lm_head.weight.detach().clone()
    with torch.no_grad():
        for example in loaded:
            ids = torch.tensor(example["input_ids"])
            losses += torch.nn.functional.cross_entropy(
                model(ids[None]).logits[0, :-1], ids[1:], reduction="none"
            )
            masks += example["assistant_masks"][1:]
    losses = torch.stack(losses)
    masked, unmasked = losses[torch.tensor(masks).bool()].mean().item(), losses.mean().item()
    assert abs(masked - unmasked) > 0.01

    options = {"max_steps": 1, "use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    config = trl.SFTConfig(str(tmp_path / "run"), per_device_train_batch_size=len(rows), **options)
    trainer = trl.SFTTrainer(model, config, train_dataset=loaded, processing_class=peer(SMOLLM))
    assert trainer.train().training_loss == pytest.approx(masked, abs=1e-3)
    assert not torch.equal(model.lm_head.weight, weights)
