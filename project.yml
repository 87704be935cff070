title: "Chinese named entity recognition with a word lattice"
description: |
  Convert a corpus, train `cn_lattice_ner` on it, evaluate it and package it as a wheel:

      spacy project run all . --vars.corpus NAME

  NAME is a folder under `assets/`, with files that are named as train, dev or test.

vars:
  # assets/<corpus>/ is converted to corpus/<corpus>/.
  corpus: "sample"
  # configs/<config>.cfg
  config: "default"
  # The name under training/<corpus>/ and metrics/<corpus>/.
  run: "${vars.config}"
  # The wheel is packages/zh_<package>-<version>-py3-none-any.whl.
  package: "cn_lattice_${vars.corpus}"
  version: "0.1.0"
  seed: 0
  # A pipeline's name or path, or a word2vec text file.
  vectors: ""
  # Changes to the config, such as "training.max_steps=500 training.dropout=0.2". A value
  # takes no quotes, in a list either: [jieba, words.txt].
  overrides: ""
  # What goes between the units of your own files: none, or space for English CoNLL.
  join: "none"
  # The GPU that trains a model's torch parts, or -1 for the CPU.
  gpu_id: -1
  # For `distill`: the trained run that labels.
  teacher: "bert_softlexicon"
  # For `pretrain`, `distill` and `bootstrap`: a file or folder with a text on each line.
  raw: ""
  # For `bootstrap`: a few names of each class.
  seeds: "PRODUCT=香梨,鸭梨,金华火腿,西湖龙井;LOC=广西,四川,苏州;ORG=库尔勒市果业协会,京南果品批发公司,赵县绿源果业合作社"
  # For `bootstrap`: where its list of names ends. A higher value makes it shorter and cleaner.
  min_confidence: 0.2
  # The encoder to start from, in place of the config's: small, large, a file, or null for none.
  pretrained: ""
  # For `pretrain`: the encoders' teacher, on the Hugging Face hub, or a folder with a copy of it.
  bert: "google-bert/bert-base-chinese"
  # How to read your own files, as in `cn-lattice convert`. Most need none of these.
  encoding: "utf-8"
  format: ""
  keys: ""
  ends: ""
  offsets: ""
  tags: ""
  # A trained pipeline to go on from: general, or a name or path. It brings its own model.
  base: ""
  # The base's labels to forget, such as "DATE,TIME", or all for those that the corpus lacks.
  drop: ""
  # A file or folder with a text on each line, on which to rehearse the base's other labels.
  rehearse: ""
  # For `curve`: how many parts to cut the corpus into. It trains three models for each.
  folds: 5

# The check steps keep a checksum of any base, word lists and vectors in encoders/.resources, so
# that a step with "encoders" under its deps runs again when one of them changes.
directories: ["assets", "configs", "corpus", "encoders", "training", "metrics", "packages"]

# `spacy project assets` fetches Resume and Weibo, and with `--extra` the rest.
assets:
  - dest: "assets/resume/train.char.bmes"
    description: "Resume NER, labelled by Zhang and Yang (ACL 2018)"
    url: "https://raw.githubusercontent.com/jiesutd/LatticeLSTM/24d17f4270f11d2f75046789d8b67eaa2b907dce/ResumeNER/train.char.bmes"
    checksum: "badab28955123a81149f5d3148290bf1"
  - dest: "assets/resume/dev.char.bmes"
    description: "Resume NER, labelled by Zhang and Yang (ACL 2018)"
    url: "https://raw.githubusercontent.com/jiesutd/LatticeLSTM/24d17f4270f11d2f75046789d8b67eaa2b907dce/ResumeNER/dev.char.bmes"
    checksum: "3053f33e3347af60dabc03e5e2a98dd6"
  - dest: "assets/resume/test.char.bmes"
    description: "Resume NER, labelled by Zhang and Yang (ACL 2018)"
    url: "https://raw.githubusercontent.com/jiesutd/LatticeLSTM/24d17f4270f11d2f75046789d8b67eaa2b907dce/ResumeNER/test.char.bmes"
    checksum: "a0b7592d9fc2f254a03d9cf0bf81ba7a"
  - dest: "assets/weibo/train.all.bmes"
    description: "Weibo NER, labelled by Peng and Dredze (EMNLP 2015), revised by He and Sun; CC BY-SA 3.0"
    url: "https://raw.githubusercontent.com/v-mipeng/LexiconAugmentedNER/4975b8beec9d70ec4a844990e9fc5803512cb255/data/WeiboNER/train.all.bmes"
    checksum: "fe3df748e309985e30ae9653ed3cff64"
  - dest: "assets/weibo/dev.all.bmes"
    description: "Weibo NER, labelled by Peng and Dredze (EMNLP 2015), revised by He and Sun; CC BY-SA 3.0"
    url: "https://raw.githubusercontent.com/v-mipeng/LexiconAugmentedNER/4975b8beec9d70ec4a844990e9fc5803512cb255/data/WeiboNER/dev.all.bmes"
    checksum: "b4134666677c6d7fc2edaa5173e5daff"
  - dest: "assets/weibo/test.all.bmes"
    description: "Weibo NER, labelled by Peng and Dredze (EMNLP 2015), revised by He and Sun; CC BY-SA 3.0"
    url: "https://raw.githubusercontent.com/v-mipeng/LexiconAugmentedNER/4975b8beec9d70ec4a844990e9fc5803512cb255/data/WeiboNER/test.all.bmes"
    checksum: "ef47f50f7588d8aa810e18ad2ee60d60"
  - dest: "assets/msra/MSRA.zip"
    description: "MSRA, labelled by Microsoft Research Asia (SIGHAN 2006)"
    url: "https://raw.githubusercontent.com/zhooufeng/Data/5336c7962aa05bb4ee356707a8f44cb087baaa01/MSRA.zip"
    checksum: "7119913d9ca3fe627d716ea67eed8331"
    extra: true
  - dest: "assets/cluener/train.json"
    description: "CLUENER2020, labelled by the CLUE team"
    url: "https://raw.githubusercontent.com/hemingkx/CLUENER2020/4bfd0b5fdd1537558f0c32dd28339af1f337afc9/BiLSTM-CRF/data/clue/train.json"
    checksum: "f85adee4fb969671db9b1f56e539573f"
    extra: true
  - dest: "assets/cluener/dev.json"
    description: "CLUENER2020, labelled by the CLUE team"
    url: "https://raw.githubusercontent.com/hemingkx/CLUENER2020/4bfd0b5fdd1537558f0c32dd28339af1f337afc9/BiLSTM-CRF/data/clue/test.json"
    checksum: "ecf3cf49219eb6a5a32fe958da713f04"
    extra: true
  - dest: "assets/people_daily/199801.zip"
    description: "People's Daily, January 1998, labelled by Peking University ICL and Fujitsu"
    url: "https://raw.githubusercontent.com/jacken3/BigDataHomeWork/b9276d8324e72aaa1762234690784fef2a1fa48c/199801.zip"
    checksum: "3f9bdd78d8c258d206dab0c0f0c8e37f"
    extra: true
  - dest: "assets/cmeee/CMeEE-V2_dev.json"
    description: "CMeEE-V2, labelled for the CBLUE benchmark"
    url: "https://raw.githubusercontent.com/zhaojinlan/MedicineAgentSystem/50c82be373d2762585d0972f8565d3cb23a704d8/CMeEE-V2/CMeEE-V2_dev.json"
    checksum: "8be492313a4202e08bebc9732a90f65a"
    extra: true
  - dest: "assets/chinese_nested/new_test.json"
    description: "ChiNesE, labelled by the authors of Mulco"
    url: "https://raw.githubusercontent.com/XpastaX/Mulco/d675a2c4bf7aecb587e634ae5d593f9af0549e69/data/ChiNesE/new_test.json"
    checksum: "13cb522f1fee3aa69cb58e8e998a5064"
    extra: true
  - dest: "assets/chinese_nested/new_eval.json"
    description: "ChiNesE, labelled by the authors of Mulco"
    url: "https://raw.githubusercontent.com/XpastaX/Mulco/d675a2c4bf7aecb587e634ae5d593f9af0549e69/data/ChiNesE/new_eval.json"
    checksum: "a03724adf81dd9b0829e9c5727684621"
    extra: true

workflows:
  all:
    - check
    - convert
    - train-model
    - evaluate
    - package
  # A workflow, so that it notices a changed base, word list or vectors when it is run alone.
  train:
    - check-recipe
    - train-model
  curve:
    - check
    - convert
    - cross-validate
  pretrain:
    - adapt-encoder
  distill:
    - check
    - check-teacher
    - convert
    - label
    - train-student
    - evaluate
    - package
  bootstrap:
    - check-seeds
    - expand
    - annotate
    - train-weak
    - evaluate-weak
    - package-weak

commands:
  # It has no deps, because a missing one would stop the run before the script could explain.
  - name: "check"
    help: "Check the variables, the corpus's files and the config"
    script:
      - >-
        python -m spacy_cn_lattice project check --corpus '${vars.corpus}' --run '${vars.run}'
        --config '${vars.config}' --package '${vars.package}' --version '${vars.version}'
        --seed '${vars.seed}' --vectors '${vars.vectors}' --overrides '${vars.overrides}'
        --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --join '${vars.join}' --gpu-id '${vars.gpu_id}'

  - name: "convert"
    help: "Convert the corpus to DocBin"
    script:
      - >-
        python -m spacy_cn_lattice project convert --corpus '${vars.corpus}' --join '${vars.join}'
        --encoding '${vars.encoding}' --format '${vars.format}' --keys '${vars.keys}'
        --ends '${vars.ends}' --offsets '${vars.offsets}' --tags '${vars.tags}'
    deps:
      - "assets/${vars.corpus}"
    outputs:
      - "corpus/${vars.corpus}/train.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
      - "corpus/${vars.corpus}/test.spacy"

  - name: "check-recipe"
    help: "Check the config, and notice a change to any base, word list or vectors"
    script:
      - >-
        python -m spacy_cn_lattice project check-recipe --corpus '${vars.corpus}'
        --run '${vars.run}' --config '${vars.config}' --seed '${vars.seed}'
        --vectors '${vars.vectors}' --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --overrides '${vars.overrides}' --gpu-id '${vars.gpu_id}'

  - name: "train-model"
    help: "Train, keep the model that is best on dev, and calibrate its scores there"
    script:
      - >-
        python -m spacy_cn_lattice project train --corpus '${vars.corpus}' --run '${vars.run}'
        --config '${vars.config}' --seed '${vars.seed}' --vectors '${vars.vectors}'
        --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --overrides '${vars.overrides}' --gpu-id '${vars.gpu_id}'
    deps:
      - "configs/${vars.config}.cfg"
      - "encoders"
      - "corpus/${vars.corpus}/train.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
    outputs:
      - "training/${vars.corpus}/${vars.run}/model-best"

  - name: "evaluate"
    help: "Score the model on the test set, and write a page of its errors"
    script:
      - >-
        python -m spacy_cn_lattice project evaluate --corpus '${vars.corpus}' --run '${vars.run}'
        --package '${vars.package}'
    deps:
      - "training/${vars.corpus}/${vars.run}/model-best"
      - "corpus/${vars.corpus}/test.spacy"
    outputs:
      - "metrics/${vars.corpus}/${vars.run}.json"
      - "metrics/${vars.corpus}/${vars.run}.html"

  - name: "package"
    help: "Build the model's wheel, with no network"
    script:
      - >-
        python -m spacy_cn_lattice project package --corpus '${vars.corpus}' --run '${vars.run}'
        --package '${vars.package}' --version '${vars.version}'
    deps:
      - "training/${vars.corpus}/${vars.run}/model-best"
      - "metrics/${vars.corpus}/${vars.run}.json"
    outputs:
      - "packages"

  - name: "cross-validate"
    help: "Score every labelled text by cross-validation, and say whether more labels will pay"
    script:
      - >-
        python -m spacy_cn_lattice project cross-validate --corpus '${vars.corpus}'
        --run '${vars.run}' --config '${vars.config}' --folds '${vars.folds}'
        --seed '${vars.seed}' --vectors '${vars.vectors}' --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --overrides '${vars.overrides}' --gpu-id '${vars.gpu_id}'
    deps:
      - "configs/${vars.config}.cfg"
      - "encoders"
      - "corpus/${vars.corpus}"
    outputs:
      - "metrics/${vars.corpus}/${vars.run}.curve.json"
      - "metrics/${vars.corpus}/${vars.run}.curve.html"

  # It lists no outputs, because `raw` may be missing and so cannot be listed under deps.
  - name: "adapt-encoder"
    help: "Adapt the config's encoder to the raw text, and write encoders/<run>.encoder"
    script:
      - >-
        python -m spacy_cn_lattice project pretrain --run '${vars.run}' --config '${vars.config}'
        --raw '${vars.raw}' --pretrained '${vars.pretrained}' --bert '${vars.bert}'
        --seed '${vars.seed}'

  - name: "check-teacher"
    help: "Check that there is a teacher, and raw text for it"
    script:
      - >-
        python -m spacy_cn_lattice project check-teacher --corpus '${vars.corpus}'
        --run '${vars.run}' --teacher '${vars.teacher}' --raw '${vars.raw}'

  - name: "label"
    help: "Have the teacher label the raw text, and join that with the gold"
    script:
      - >-
        python -m spacy_cn_lattice project label --corpus '${vars.corpus}'
        --teacher '${vars.teacher}' --raw '${vars.raw}'
    deps:
      - "training/${vars.corpus}/${vars.teacher}/model-best"
      - "${vars.raw}"
      - "corpus/${vars.corpus}"
    outputs:
      - "corpus/${vars.corpus}.distilled.spacy"

  - name: "train-student"
    help: "Train on the gold and the teacher's labels"
    script:
      - >-
        python -m spacy_cn_lattice project train --corpus '${vars.corpus}' --run '${vars.run}'
        --config '${vars.config}' --seed '${vars.seed}' --vectors '${vars.vectors}'
        --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --overrides '${vars.overrides}' --gpu-id '${vars.gpu_id}' --teacher '${vars.teacher}'
    deps:
      - "configs/${vars.config}.cfg"
      - "encoders"
      - "corpus/${vars.corpus}.distilled.spacy"
      - "corpus/${vars.corpus}/dev.spacy"
    outputs:
      - "training/${vars.corpus}/${vars.run}/model-best"

  - name: "check-seeds"
    help: "Check the variables, the seeds and the config"
    script:
      - >-
        python -m spacy_cn_lattice project check --corpus '${vars.corpus}' --run '${vars.run}'
        --config '${vars.config}' --package '${vars.package}' --version '${vars.version}'
        --seed '${vars.seed}' --vectors '${vars.vectors}' --overrides '${vars.overrides}'
        --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --join '${vars.join}' --gpu-id '${vars.gpu_id}' --seeds '${vars.seeds}' --raw '${vars.raw}'

  # These two always run, because `raw` may be empty and so cannot be listed under deps.
  - name: "expand"
    help: "List the names like the seeds, and keep your corrections to that list"
    script:
      - >-
        python -m spacy_cn_lattice project expand --corpus '${vars.corpus}' --raw '${vars.raw}'
        --seeds '${vars.seeds}' --min-confidence '${vars.min_confidence}' --join '${vars.join}'
        --encoding '${vars.encoding}' --format '${vars.format}' --keys '${vars.keys}'
        --ends '${vars.ends}' --offsets '${vars.offsets}' --tags '${vars.tags}'

  - name: "annotate"
    help: "Label that text from the names"
    script:
      - "python -m spacy_cn_lattice project annotate --corpus '${vars.corpus}' --raw '${vars.raw}'"

  - name: "train-weak"
    help: "Train on the weak labels"
    script:
      - >-
        python -m spacy_cn_lattice project train --corpus '${vars.corpus}_weak' --run '${vars.run}'
        --config '${vars.config}' --seed '${vars.seed}' --vectors '${vars.vectors}'
        --pretrained '${vars.pretrained}'
        --base '${vars.base}' --drop '${vars.drop}' --rehearse '${vars.rehearse}'
        --overrides '${vars.overrides}' --gpu-id '${vars.gpu_id}'
    deps:
      - "configs/${vars.config}.cfg"
      - "encoders"
      - "corpus/${vars.corpus}_weak"
    outputs:
      - "training/${vars.corpus}_weak/${vars.run}/model-best"

  - name: "evaluate-weak"
    help: "Score that model on any gold, beside a search for the names"
    script:
      - >-
        python -m spacy_cn_lattice project evaluate-weak --corpus '${vars.corpus}'
        --run '${vars.run}' --package '${vars.package}'

  - name: "package-weak"
    help: "Build that model's wheel"
    script:
      - >-
        python -m spacy_cn_lattice project package --corpus '${vars.corpus}_weak'
        --run '${vars.run}' --package '${vars.package}' --version '${vars.version}'
