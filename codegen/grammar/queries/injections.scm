; Target code is in the language of the `@language` on its reactor or preamble, or else in that of
; the file's target. So each language has two patterns.
;
; A query cannot say "at any depth", so the alternatives go down as far as code in a list in an
; argument in a mode. The regular expressions mean the same to Vim and to Rust. `@_other` matches any
; attribute but `@language`: editors disagree on what a negated predicate does with several nodes.

; C

(file
  (_
    (attribute name: (_) @_attribute (attribute_argument value: (_) @_language))
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#eq? @_attribute "language")
  (#match? @_language "^\"?[Cc]\"?$")
  (#set! injection.language "c"))

(file
  (target name: (_) @_language)
  (_
    (attribute name: (_) @_other)*
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#match? @_other "^([^l]|l[^a]|la[^n])")
  (#match? @_language "^[Cc]$")
  (#set! injection.language "c"))

; Cpp, CCpp and CUDA, since few editors have a grammar for CUDA itself

(file
  (_
    (attribute name: (_) @_attribute (attribute_argument value: (_) @_language))
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#eq? @_attribute "language")
  (#match? @_language "^\"?([Cc]?[Cc][Pp][Pp]|[Cc][Uu][Dd][Aa])\"?$")
  (#set! injection.language "cpp"))

(file
  (target name: (_) @_language)
  (_
    (attribute name: (_) @_other)*
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#match? @_other "^([^l]|l[^a]|la[^n])")
  (#match? @_language "^([Cc]?[Cc][Pp][Pp]|[Cc][Uu][Dd][Aa])$")
  (#set! injection.language "cpp"))

; Rust

(file
  (_
    (attribute name: (_) @_attribute (attribute_argument value: (_) @_language))
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#eq? @_attribute "language")
  (#match? @_language "^\"?[Rr][Uu][Ss][Tt]\"?$")
  (#set! injection.language "rust"))

(file
  (target name: (_) @_language)
  (_
    (attribute name: (_) @_other)*
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#match? @_other "^([^l]|l[^a]|la[^n])")
  (#match? @_language "^[Rr][Uu][Ss][Tt]$")
  (#set! injection.language "rust"))

; TypeScript

(file
  (_
    (attribute name: (_) @_attribute (attribute_argument value: (_) @_language))
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#eq? @_attribute "language")
  (#match? @_language "^\"?[Tt][Yy][Pp][Ee][Ss][Cc][Rr][Ii][Pp][Tt]\"?$")
  (#set! injection.language "typescript"))

(file
  (target name: (_) @_language)
  (_
    (attribute name: (_) @_other)*
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#match? @_other "^([^l]|l[^a]|la[^n])")
  (#match? @_language "^[Tt][Yy][Pp][Ee][Ss][Cc][Rr][Ii][Pp][Tt]$")
  (#set! injection.language "typescript"))

; Python

(file
  (_
    (attribute name: (_) @_attribute (attribute_argument value: (_) @_language))
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#eq? @_attribute "language")
  (#match? @_language "^\"?[Pp][Yy][Tt][Hh][Oo][Nn]\"?$")
  (#set! injection.language "python"))

(file
  (target name: (_) @_language)
  (_
    (attribute name: (_) @_other)*
    [(code (code_text) @injection.content)
     (_ (code (code_text) @injection.content))
     (_ (_ (code (code_text) @injection.content)))
     (_ (_ (_ (code (code_text) @injection.content))))
     (_ (_ (_ (_ (code (code_text) @injection.content)))))])
  (#match? @_other "^([^l]|l[^a]|la[^n])")
  (#match? @_language "^[Pp][Yy][Tt][Hh][Oo][Nn]$")
  (#set! injection.language "python"))
