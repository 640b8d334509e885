title: Robust in-context learning
author: The ricl-core contributors
copyright: "2026"
only_build_toc_files: true
# only_build_toc_files misses hidden folders, and would walk a large environment to list the rest.
exclude_patterns: [".*", "runs", "dist", "node_modules"]
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: force
  exclude_patterns: ["checks/*"]  # their stored output is all that they show, and nbval keeps it true
  timeout: 600
  stderr_output: remove  # progress bars

parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]

html:
  extra_footer: >-
    An independent companion to Soichiro Kumano, arXiv:2610.07754 (2026).
    The paper's author has not written or reviewed it.

sphinx:
  extra_extensions: [sphinx_proof, sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    book_assets: book/_ext
    cell_tags: book/_ext
    inline_diagrams: book/_ext
    paper_numbers: book/_ext
    playground_assets: book/_ext
    searching: book/_ext
    take_away: book/_ext
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    python_use_unqualified_type_names: true
    bibtex_reference_style: author_year
    html_context: {default_mode: auto}
    html_show_search_summary: false  # Sphinx fetches each page for it, which fails from disk
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js, place.js]
    html_theme_options: {navbar_persistent: []}  # or there are two search bars
    mathjax3_config: {options: {menuOptions: {settings: {inTabOrder: false}}}}  # or every formula is a Tab stop
    mathjax_path: tex-svg-full.js
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    nitpick_ignore_regex: [["py:class", "(numpy|torch)\\..*|NDArray|.*\\.Column"]]  # others' inventories would need the network; Column is internal
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_render_markdown_format: myst
    strip_signature_backslash: true  # or coef_ loses its underscore
