# Beyond the paper: clusters what a masked language model makes of each pair. See docs/prompt-model.md.
name: Prompt
corpus: corpora/sample.yaml

model:
  kind: prompt
  encoder: FacebookAI/roberta-base # a name on Hugging Face, NAME@REVISION, or a folder
  prompt: "{sentence} {head} {mask} {tail}. {tail} is the {mask} of {head}."
  clusters: null # chosen from the data
  precision: auto # or int8, bfloat16, float16, float32
