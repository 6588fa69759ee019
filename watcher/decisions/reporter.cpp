#include "decisions/reporter.h"

#include "text/notes.h"
#include "text/report.h"

namespace oomwhy {

bool Reporter::add(const RawIncident& raw, bool user_has_terminal, Time now) {
    const auto [has_report, changes_record] = incidents_.add(raw, now, user_has_terminal);
    if (has_report) {
        victim_programs_.push_back(raw.victim_program);
        if (changes_record) timer_.set_no_later(now + turn_of_node(step_) + longest_wait());
        if (!timer_.is_set()) print_waiting(Speaker::unknown);
    } else if (const auto* kill = std::get_if<Kill>(&raw.finding)) {
        const std::string note = further_kill_note(*kill, step_.where);
        (user_has_terminal && terminal_lines_.take(now)) ? effects_.say(note) : effects_.log(note);
    }
    return changes_record;
}

void Reporter::print(const Incident& incident, const std::string& victim_program, Speaker speaker) {
    const Reading<JobInfo>& job = incidents_.allocation().controller;
    // The command would look in vain for the request in the job's record.
    const bool tags_request = !job || !job->comment_is_accounted ||
                              !keeps_record(split_comment(job->comment, step_.where.job), step_.settings.comment);
    const auto text_of = [&](const Incident& one) {
        return report_text(one, {step_.settings.help_url, step_.utf8, tags_request});
    };
    const std::string text = text_of(incident);
    Incident for_owner = incident;
    if (auto* kill = std::get_if<Kill>(&for_owner.finding); kill != nullptr && kill->victim)
        kill->victim->program = victim_program;
    // Where the comment cannot tell, the first node speaks for all.
    const bool is_brief =
        step_.is_wide() && (speaker == Speaker::unknown ? step_.node_index != 0 : speaker == Speaker::other_node);
    // With no record, that node may have had no kill, and this line be all that the user gets.
    effects_.write_to_user(!is_brief                        ? text_of(for_owner)
                           : speaker == Speaker::other_node ? headline(incident)
                                                            : headline_with_request(incident),
                           std::holds_alternative<Kill>(incident.finding));
    effects_.log(text);
    effects_.log_event(to_event(incident, text));
    printed_.push_back({incident.advice.next_size, is_brief});
}

void Reporter::print_waiting(Speaker speaker) {
    timer_.clear();
    const std::vector<Incident> reports = incidents_.reported();
    for (std::size_t index = 0; index < printed_.size(); ++index) {
        auto& [next_size, is_brief] = printed_[index];
        const Advice& late = reports[index].advice;
        if (is_brief && speaker == Speaker::this_node) {
            effects_.say(late_details_text(reports[index], {step_.settings.help_url, step_.utf8}));
            is_brief = false;
        } else if (!is_brief && late.ceiling && next_size && next_size != late.next_size) {
            effects_.say(corrected_hint_note(reports[index]));
        }
        next_size = late.next_size;
    }
    while (printed_.size() < reports.size())
        print(reports[printed_.size()], victim_programs_.at(printed_.size()), speaker);
    incidents_.settle_estimates();
}

void Reporter::print_by(Time latest) {
    if (timer_.is_set()) timer_.set_no_later(latest);
}

void Reporter::print_overdue(Time now) {
    if (timer_.take_if_due(now)) print_waiting(Speaker::unknown);
}

} // namespace oomwhy
