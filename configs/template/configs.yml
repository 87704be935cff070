# What differs between the configs. After a change, run: python configs/template/generate.py
#
# Each entry under `configs` becomes configs/<name>.cfg. `<<: *other` copies another entry's keys,
# and a key that is given again replaces the copied one whole. A layer's `name` is its registered
# architecture, without "spacy-cn-lattice.". The order of the features is part of a model.

shared:
  - &any
    batch_size: 256
    vectors: {vectors: null, char_vectors: null}
    component: {}
    bert: null
    fitted: null
    lexicon: []
    segmenter: null
    pretrained: null
    model: {name: Tagger.v1}
    head: {name: CRFHead.v1}
  - &dictionaries [jieba, pkuseg]
  - &chars {name: CharEmbed.v1, width: 64}
  - &cased {name: CharEmbed.v1, width: 64, keep_case: true}
  - &pretrained {name: PretrainedChars.v1}
  - &bigrams {name: BigramEmbed.v1, width: 32}
  - &words {name: SoftLexicon.v1, width: 32}
  - &hints {name: LabelHints.v1, width: 16}
  - &transformer {name: TransformerChars.v1, upstream: "*"}
  - &classic
    <<: *any
    pretrained: small
    model: {name: Tagger.v1, table_rate: 1.5}
    augmenter: {adversarial_noise: 0.2, join_rate: 0.0, invented_name_rate: 0.02}
    features: {chars: *chars, pretrained: *pretrained}
    encoder: {name: BiLSTM.v1, width: 200, input_width: 96}
    training: {dropout: 0.2, max_steps: 600, eval_frequency: 100, patience: 0}
    batcher: {size: 2000, exponent: 0.85}
    optimizer: {L2: 0.1, use_averages: true}
    schedule: {rate: 0.015, warmup_steps: 40}
  - &fitted
    <<: *any
    vectors: {}
    training: {dropout: 0.1, max_steps: 1, eval_frequency: 1, patience: 1600}
    optimizer: {L2: 0.01, use_averages: false, learn_rate: 0.001}
  - &bert
    <<: *any
    batch_size: 64
    bert:
      source: google-bert/bert-base-chinese
      settings: {learn_rate_scale: 0.04, frozen: 0.5, window: 510, bfloat16: false}
    augmenter: {adversarial_noise: 0.0, join_rate: 0.0, invented_name_rate: 0.0}
    training: {dropout: 0.1, max_steps: 450, eval_frequency: 150, patience: 0}
    batcher: {size: 650, exponent: 0.85}
    optimizer: {L2: 0.01, use_averages: false}
    schedule: {rate: 0.002, warmup_steps: 40}

configs:
  scratch: &scratch
    <<: *any
    title: Characters, bigrams and SoftLexicon, a dilated convolutional encoder, and a CRF, from nothing.
    component:
      boundaries: tokens
      overwrite: false
      spans_key: null
      candidates_key: null
      threshold: 0.0
      int8: null
      consistent: null
      unwrap: null
    augmenter: &augmenter
      adversarial_noise: 0.2
      join_rate: 0.3
      hint_rate: 0.5
      wrong_hint_rate: 0.1
      invented_name_rate: 0.02
    features:
      chars:
        name: CharEmbed.v1
        width: 64
        min_count: 1
        n_spare_rows: 1000
        id_dropout: 0.05
        keep_case: false
      bigrams: {name: BigramEmbed.v1, width: 32, min_count: 2, n_spare_rows: 0, id_dropout: 0.3}
      profiles: {name: CharProfile.v1}
      words:
        name: SoftLexicon.v1
        width: 32
        pooling: count
        min_count: 2
        n_spare_rows: 0
        id_dropout: 0.3
        word_dropout: 0.1
      hints: {name: LabelHints.v1, width: 32}
    encoder: {name: DilatedCNN.v1, width: 96, dilations: [1, 2, 4, 8, 1], context_after: [2]}
    training: {dropout: 0.15, max_steps: 3000, eval_frequency: 250, patience: 0}
    batcher: {size: 900, exponent: 0.85}
    optimizer: {L2: 0.3, use_averages: true}
    schedule: {rate: 0.008, warmup_steps: 100}
    lexicon: *dictionaries

  # The factory's own default spells out the same model; a test keeps the two equal.
  default: &default
    <<: *scratch
    title: |
      The pretrained encoder `small` and a CRF. It reads characters, bigrams and SoftLexicon.
      With other widths, dilations or pooling, the model trains from scratch.
    pretrained: small
    model: {name: PretrainedTagger.v2, encoder_rate: 1.75, table_rate: 25.0, full_step: 130}
    augmenter: {<<: *augmenter, name: Augmenter.v2, invented_name_rate: 0.05}
    features: &features
      chars: &own_chars
        name: CharEmbed.v1
        width: 96
        min_count: 1
        n_spare_rows: 1000
        id_dropout: 0.02
        keep_case: false
      bigrams: &own_bigrams
        {name: BigramEmbed.v1, width: 32, min_count: 2, n_spare_rows: 0, id_dropout: 0.1}
      profiles: {name: PretrainedChars.v1}
      words: &own_words
        name: SoftLexicon.v1
        width: 48
        pooling: mean
        min_count: 2
        n_spare_rows: 0
        id_dropout: 0.1
        word_dropout: 0.03
      hints: {name: LabelHints.v1, width: 32}
      names: {name: KnownNames.v1, width: 32, dropout: 0.15}
    encoder: &encoder
      {name: DilatedCNN.v1, width: 128, dilations: [1, 2, 4, 1, 2, 1], context_after: [2, 4]}
    training: {dropout: 0.1, max_steps: 1000, eval_frequency: 250, patience: 0}
    batcher: {size: 1400, exponent: 0.85, min_size: 100}
    optimizer: {L2: 0.15, use_averages: true}
    schedule: {rate: 0.004, warmup_steps: 50}

  accurate:
    <<: *default
    title: |
      The pretrained encoder `large` and a CRF. It reads characters, bigrams and SoftLexicon.
      With other widths, dilations or pooling, the model trains from scratch.
    pretrained: large
    model: {name: PretrainedTagger.v2, encoder_rate: 0.7, table_rate: 15.0, full_step: 130}
    features:
      <<: *features
      chars: {<<: *own_chars, width: 128}
      bigrams: {<<: *own_bigrams, width: 48}
      words: {<<: *own_words, width: 64}
    encoder: {<<: *encoder, width: 256}
    schedule: {rate: 0.0025, warmup_steps: 50}

  nested:
    <<: *default
    title: |
      The model of `default`, with layers of CRFs for mentions that lie inside others. All go to
      doc.spans["sc"], and the outermost to doc.ents.
    head: {name: NestedCRFHead.v1, outer_layers: 3, inner_layers: 2, min_probability: 0.4}

  bert_crf:
    <<: *bert
    title: BERT and a CRF. For BERT-BiLSTM-CRF, set the encoder to spacy-cn-lattice.BiLSTM.v1.
    vectors: {}
    features: {bert: *transformer}
    encoder: {name: NoEncoder.v1, width: 256}

  bert_softlexicon:
    <<: *bert
    title: BERT joined with SoftLexicon, a BiLSTM and a CRF (Ma et al., ACL 2020).
    vectors: {vectors: null}
    features: {bert: *transformer, words: *words, hints: {name: LabelHints.v1, width: 32}}
    encoder: {name: BiLSTM.v1, width: 256, input_width: 256}
    lexicon: *dictionaries

  bilstm:
    <<: *classic
    title: Characters, a BiLSTM and a softmax.
    head: {name: SoftmaxHead.v1}

  bilstm_crf:
    <<: *classic
    title: Characters, a BiLSTM and a CRF.

  charner:
    <<: *classic
    title: "CharNER (Kuru et al., COLING 2016): stacked BiLSTMs, and Viterbi for agreement within words."
    features: {chars: *cased, pretrained: *pretrained}
    encoder: {name: BiLSTM.v1, width: 128, input_width: 64, depth: 3}
    head: {name: WordAgreementHead.v1}
    segmenter: jieba

  crf:
    <<: *fitted
    title: The feature CRF, fitted by python-crfsuite.
    fitted: {name: FeatureCRF.v1, l1: 0.1, l2: 0.1, n_iterations: 100}

  exsoftword:
    <<: *classic
    title: Characters, bigrams and their places in all the lexicon's words; a BiLSTM and a CRF.
    features:
      bigrams: *bigrams
      hints: *hints
      chars: *chars
      pretrained: *pretrained
      exsoftword: {name: ExSoftword.v1}
    lexicon: *dictionaries

  hmm:
    <<: *fitted
    title: The hidden Markov model, fitted by counting.
    fitted: {name: HMM.v1, smoothing: 1.0}

  lattice_lstm: &lattice_lstm
    <<: *classic
    title: Lattice LSTM-CRF (Zhang and Yang, ACL 2018).
    features: {bigrams: *bigrams, hints: *hints, chars: *chars, pretrained: *pretrained}
    encoder: &lattice {name: LatticeLSTM.v1, width: 200, input_width: 96}
    lexicon: *dictionaries

  lattice_lstm_cnn:
    <<: *lattice_lstm
    title: |
      Lattice LSTM-CNN-CRF. For LSTM-CNN-CRF or BiLSTM-CNN-CRF, set the @architectures of
      encoder.first to spacy-cn-lattice.LSTM.v1 or spacy-cn-lattice.BiLSTM.v1.
    encoder:
      name: Chain.v1
      first: *lattice
      second: {name: DilatedCNN.v1, width: 200, dilations: [1], context_after: []}

  sentence_autoencoder:
    <<: *classic
    title: bilstm_crf, with a vector of the whole sentence from a stacked autoencoder.
    features:
      chars: *chars
      pretrained: *pretrained
      sentence: {name: SentenceAutoencoder.v1, width: 128, layers: [64, 32]}

  softlexicon_lstm: &softlexicon_lstm
    <<: *classic
    title: SoftLexicon, a BiLSTM and a CRF (Ma et al., ACL 2020).
    features:
      bigrams: *bigrams
      words: *words
      hints: *hints
      chars: *chars
      pretrained: *pretrained
    lexicon: *dictionaries

  softlexicon_transformer:
    <<: *softlexicon_lstm
    title: SoftLexicon, a Transformer with relative positions, and a CRF (Ma et al., ACL 2020).
    encoder: {name: Transformer.v1, width: 96, depth: 2, n_heads: 4}

  softword:
    <<: *classic
    title: Characters, bigrams and their places in a segmenter's words; a BiLSTM and a CRF.
    features:
      bigrams: *bigrams
      chars: *chars
      pretrained: *pretrained
      softword: {name: Softword.v1, width: 16}
    segmenter: jieba

  stack_lstm:
    <<: *classic
    title: The Stack-LSTM (Lample et al., NAACL 2016). Its units are characters, or another segmenter's words.
    features: {bigrams: *bigrams, chars: *cased, pretrained: *pretrained}
    encoder: {name: WordCharLSTM.v1, char_width: 64, word_width: 32}
    head: {name: StackLSTMHead.v1, width: 100}
    segmenter: chars

  word_char_lstm:
    <<: *classic
    title: |
      Words with a character BiLSTM, then a BiLSTM and a CRF (Lample et al., NAACL 2016). For a
      softmax, set the head's @architectures to spacy-cn-lattice.SoftmaxHead.v1.
    features: {chars: *cased, pretrained: *pretrained}
    encoder:
      name: Chain.v1
      first: {name: WordCharLSTM.v1, char_width: 96, word_width: 64}
      second: {name: BiLSTM.v1, width: 200, input_width: 160}
    segmenter: jieba
