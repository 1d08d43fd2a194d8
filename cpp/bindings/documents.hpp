// Python's strings, or its lists of tokens, as the text engine reads them.
#pragma once

#include "bindings/common.hpp"
#include "text/cutter.hpp"

namespace brisk::bindings {

inline text::Document view_of_str(py::handle item) {
  PyObject* string = item.ptr();
  if (!PyUnicode_Check(string)) throw py::type_error("expected a string");
#if PY_VERSION_HEX < 0x030C0000
  if (PyUnicode_READY(string) != 0) throw py::error_already_set();
#endif
  using Document = text::Document;
  const int width = PyUnicode_KIND(string);
  return {static_cast<const char*>(PyUnicode_DATA(string)), PyUnicode_GET_LENGTH(string),
          PyUnicode_IS_ASCII(string) ? Document::kAscii
          : width == 1               ? Document::kNarrow
          : width == 2               ? Document::kWide
                                     : Document::kWidest};
}

inline py::object str_from(std::string_view utf8) {
  PyObject* string = PyUnicode_DecodeUTF8(utf8.data(), std::ssize(utf8), "surrogatepass");
  if (!string) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(string);
}

// For loops that hold the GIL.
inline void check_signals_at(Index step) {
  if (step % 256 == 255 && PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// It keeps what it views alive, and must be destroyed with the GIL held.
class HeldDocuments {
 public:
  // Strings, which are read where they lie.
  HeldDocuments(const text::Rules& rules, const py::tuple& texts) : rules_(rules), held_{texts} {
    constexpr Index kAhead = 16;  // Strings lie anywhere in memory.
    const Index count = PyTuple_GET_SIZE(texts.ptr());
    documents_.room(count);
    for (const py::handle item : texts) {
      check_signals_at(size());
      if (size() + kAhead < count) {
        __builtin_prefetch(PyTuple_GET_ITEM(texts.ptr(), size() + kAhead) + 1);
      }
      const text::Document document = view_of_str(item);
      documents_.push(document.form == text::Document::kAscii ? document : met(item));
    }
  }

  // A list of tokens for each document. They are copied as they come, so Python can free them.
  HeldDocuments(const text::Rules& rules, const py::iterable& lists, bool takes_bytes)
      : rules_(rules) {
    require(rules.unit == text::Unit::kWord, "tokens are words");
    for (const py::handle tokens : lists) {
      check_signals_at(size());
      const Index before = tokens_.size;
      for (const py::handle token : tokens) add_token(token, takes_bytes);
      documents_.push({nullptr, tokens_.size - before, text::Document::kTokens});
    }
    tokens_.room(text::kPadding);
    const char* next = tokens_.data();
    for (text::Document& document : documents_.items()) {
      document.data = std::exchange(next, next + document.size);
    }
  }

  Index size() const { return documents_.size; }
  text::Library library() const {
    return {rules_, {documents_.data(), documents_.data() + size()}};
  }

  bool has_surrogate = false;
  bool has_odd_tokens = false;
  bool has_other_objects = false;  // tokens that are no text, and match no term

 private:
  text::Document met(py::handle item) {
    const text::Alphabet::Findings findings = rules_.alphabet->meet(view_of_str(item));
    has_surrogate |= findings.has_surrogate;
    if (findings.has_capital_sigma && rules_.alphabet->lowers()) {
      // Python decides which are final. Lowering the result again changes nothing.
      item = held_.emplace_back(py::type::of(py::str()).attr("lower")(item));
      rules_.alphabet->meet(view_of_str(item));
    }
    return view_of_str(item);
  }

  void add_token(py::handle token, bool takes_bytes) {
    tokens_.room(4);
    const Index start = tokens_.size += 4;
    if (PyUnicode_Check(token.ptr())) {
      const text::Document letters = view_of_str(token);
      text::append_utf8(letters, tokens_);
      letters.visit([&](auto codes) {
        for (const std::uint32_t code : codes) {
          has_odd_tokens |= code <= ' ';
          has_surrogate |= code >> 11 == 0xD800 >> 11;
        }
      });
    } else if (takes_bytes && PyBytes_Check(token.ptr())) {
      const char* bytes = PyBytes_AS_STRING(token.ptr());
      text::append_utf8({bytes, PyBytes_GET_SIZE(token.ptr()), text::Document::kAscii}, tokens_);
    } else {
      has_other_objects = true;
      tokens_.push('\xff');
    }
    require(tokens_.size - start <= UINT32_MAX, "a token is longer than 4 GB");
    const auto length = static_cast<std::uint32_t>(tokens_.size - start);
    std::memcpy(tokens_.data() + start - 4, &length, 4);
  }

  text::Rules rules_;
  std::vector<py::object> held_;
  text::Pile<char> tokens_;
  text::Pile<text::Document> documents_;
};

}  // namespace brisk::bindings
