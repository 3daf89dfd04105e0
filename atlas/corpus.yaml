# The atlas's confirmation, on tables that it does not hold and that may not be redistributed. `make atlas-corpus`
# links atlas/corpus to the folder corpus in GENVSDISC_DATA, whose manifest.csv gives each table's source and credit.
# yaml-language-server: $schema=../docs/config.schema.json

seed: 20261231

studies:
  corpus:
    title: Generative or discriminative, on other tables, wide ones and documents
    metric: error
    train_size: [20, 40, 80, 160, 320, 640]
    seeds: 10
    estimators:
      naive Bayes: &bayes {method: naive_bayes}
      LDA: {method: lda, penalty: cv}
      thresholded means: {method: thresholded_means, penalty: cv}
      ridge logistic: &ridge {method: logistic, penalty: cv, options: {l1_ratio: 0}}
      lasso logistic: {method: logistic, penalty: cv}
      # Unpenalised logistic regression is left out: with 26 classes, proving separation takes minutes a fit.
    table:
      - {path: corpus/adult.csv.gz, label: label}
      - {path: corpus/ionosphere.csv.gz, label: label}
      - {path: corpus/promoters.csv.gz, label: label}
      - {path: corpus/sick.csv.gz, label: label}
      - {path: corpus/votes.csv.gz, label: label}
      - {path: corpus/glass.csv.gz, label: label}
      - {path: corpus/letter.csv.gz, label: label}
      - {path: corpus/soybean.csv.gz, label: label}
      - {path: corpus/segment.csv.gz, label: label}
      - {path: corpus/arrhythmia.csv.gz, label: label}
      - {path: corpus/horse_colic.csv.gz, label: label}
      - {path: corpus/vertebral.csv.gz, label: label}
      - {path: corpus/cylinder_bands.csv.gz, label: label}
      - {path: corpus/dermatology.csv.gz, label: label}
      - {path: corpus/ecoli.csv.gz, label: label}
      - {path: corpus/hepatitis.csv.gz, label: label}
      - {path: corpus/page_blocks.csv.gz, label: label}
      - {path: corpus/pendigits.csv.gz, label: label}
      - {path: corpus/contraceptive.csv.gz, label: label}
      - {path: corpus/credit_approval.csv.gz, label: label}
      - {path: corpus/haberman.csv.gz, label: label}
      - {path: corpus/heart_cleveland.csv.gz, label: label}
      - {path: corpus/eucalyptus.csv.gz, label: label}
      - {path: corpus/authorship.csv.gz, label: label}
      - {path: corpus/mammographic.csv.gz, label: label}
      - {path: corpus/libras.csv.gz, label: label}
      - {path: corpus/yeast.csv.gz, label: label}
      - {path: corpus/banknote.csv.gz, label: label}
      - {path: corpus/seeds.csv.gz, label: label}
      - {path: corpus/prostate_singh.csv.gz, label: label}
      - {path: corpus/lymphoma_shipp.csv.gz, label: label}
      - {path: corpus/methylation_christensen.csv.gz, label: label}
      - {path: corpus/breast_sorlie.csv.gz, label: label}
      - {path: corpus/lung_gordon.csv.gz, label: label}
      - {path: corpus/yeast_expression.csv.gz, label: label}
      - {path: corpus/gut_twins.csv.gz, label: label}
      - {path: corpus/sms_spam.csv.gz, label: label, text: text}
      - {path: corpus/news_atheism_religion.csv.gz, label: label, text: text, family: 20newsgroups}
      - {path: corpus/news_x_graphics.csv.gz, label: label, text: text, family: 20newsgroups}

  ng_jordan:
    title: Those of Ng and Jordan's tables that the corpus has
    metric: error
    train_size: [10, 20, 40, 80, 160, 320, 640]
    seeds: 30
    estimators: {naive Bayes: *bayes, ridge logistic: *ridge, unpenalised logistic: {method: logistic, penalty: 0}}
    table:
      - {path: corpus/pima.csv.gz, label: label}
      - {path: corpus/adult.csv.gz, label: label}
      - {path: corpus/optdigits_01.csv.gz, label: label, family: optdigits}
      - {path: corpus/optdigits_23.csv.gz, label: label, family: optdigits}
      - {path: corpus/ionosphere.csv.gz, label: label}
      - {path: corpus/promoters.csv.gz, label: label}
      - {path: corpus/sick.csv.gz, label: label}
      - {path: corpus/votes.csv.gz, label: label}

  # Do 1,000 unlabelled rows help on documents, and on other tables?
  unlabelled_documents: &unlabelled
    title: Unlabelled rows on documents
    metric: error
    train_size: [20, 80, 320]
    unlabelled: 1000
    seeds: 10
    estimators:
      naive Bayes: {method: naive_bayes, options: {families: multinomial}}
      naive Bayes with EM: {method: naive_bayes, options: {families: multinomial, semi_supervised: true}}
      ridge logistic: *ridge
    table:
      - {path: corpus/sms_spam.csv.gz, label: label, text: text}
      - {path: corpus/news_atheism_religion.csv.gz, label: label, text: text, family: 20newsgroups}
      - {path: corpus/news_x_graphics.csv.gz, label: label, text: text, family: 20newsgroups}

  unlabelled_tables:
    <<: *unlabelled
    title: Unlabelled rows on three tables
    estimators:
      naive Bayes: *bayes
      naive Bayes with EM: {method: naive_bayes, options: {semi_supervised: true}}
      LDA: {method: lda, penalty: cv}
      LDA with EM: {method: lda, penalty: cv, options: {semi_supervised: true}}
      ridge logistic: *ridge
    table:
      - {path: corpus/banknote.csv.gz, label: label}
      - {path: corpus/cell_segmentation.csv.gz, label: label}
      - {path: corpus/credit_spain.csv.gz, label: label}
